// SPDX-License-Identifier: GPL-2.0
/* The local transport: named nodes, each of which outlives the processes that serve it. */

#include <linux/platform_device.h>
#include <linux/slab.h>

#include <drm/drm_drv.h>

#include "het_local.h"

/**
 * struct het_node - The transport of one device.
 * @link: In het_nodes.
 * @name: As its servers say.
 * @parent: Only to have something for the DRM device to hang from.
 * @hdev: The device.
 * @server: Under the device's lock. NULL while it is down.
 */
struct het_node {
	struct list_head link;
	char name[sizeof_field(struct het_control_attach, name)];
	struct platform_device *parent;
	struct het_device *hdev;
	struct het_server *server;
};

/* Protects het_nodes, and the setting of each &het_server.hdev. */
static DEFINE_MUTEX(het_nodes_lock);
static LIST_HEAD(het_nodes);

static bool het_local_send(void *transport, const void *cmd, size_t size)
{
	struct het_node *node = transport;

	return kfifo_avail(&node->server->commands) >= size &&
	       kfifo_in(&node->server->commands, cmd, size);
}

static void het_local_kick(void *transport)
{
	struct het_node *node = transport;

	wake_up_interruptible(&node->server->wait);
}

/* The server has no way to clients' memory that the driver can't take away, so it isn't asked. */
static void het_node_drop_server(struct het_node *node, int error, const char *text)
{
	lockdep_assert_held(&node->hdev->lock);

	if (node->server) {
		WRITE_ONCE(node->server->error, error);
		wake_up_interruptible_all(&node->server->wait);
	}
	node->server = NULL;
	het_device_lost(node->hdev, text);
}

static void het_local_reset(void *transport)
{
	het_node_drop_server(transport, -ECONNRESET, "the device was reset and lost its memory");
}

static const struct het_transport_ops het_local_ops = {
	.send = het_local_send,
	.kick = het_local_kick,
	.reset = het_local_reset,
};

static struct het_node *het_node_find(const char *name)
{
	struct het_node *node;

	lockdep_assert_held(&het_nodes_lock);

	list_for_each_entry(node, &het_nodes, link) {
		if (!strcmp(node->name, name))
			return node;
	}
	return NULL;
}

/* No driver binds to the parent, so nothing else would release what is managed for it. */
static void het_node_free(struct het_node *node)
{
	devres_release_group(&node->parent->dev, node);
	platform_device_unregister(node->parent);
	kfree(node);
}

static struct het_node *het_node_create(const char *name)
{
	DECLARE_BITMAP(taken, HET_CONTROL_MAX_DEVICES) = {};
	struct het_node *node;
	int err, id;

	list_for_each_entry(node, &het_nodes, link)
		__set_bit(node->parent->id, taken);
	id = find_first_zero_bit(taken, HET_CONTROL_MAX_DEVICES);
	if (id == HET_CONTROL_MAX_DEVICES)
		return ERR_PTR(-ENOSPC);

	node = kzalloc(sizeof(*node), GFP_KERNEL);
	if (!node)
		return ERR_PTR(-ENOMEM);
	strscpy(node->name, name);

	node->parent = platform_device_register_simple("het-local", id, NULL, 0);
	err = PTR_ERR_OR_ZERO(node->parent);
	if (err)
		goto err_free;
	if (!devres_open_group(&node->parent->dev, node, GFP_KERNEL)) {
		err = -ENOMEM;
		goto err_parent;
	}

	node->hdev = het_device_create(&node->parent->dev, NULL, &het_local_ops, node);
	if (!IS_ERR(node->hdev))
		return node;

	err = PTR_ERR(node->hdev);
	devres_release_group(&node->parent->dev, node);
err_parent:
	platform_device_unregister(node->parent);
err_free:
	kfree(node);
	return ERR_PTR(err);
}

static int het_node_serve(struct het_node *node, struct het_server *server,
			  struct het_msg_hello *hello)
{
	int err;

	guard(spinlock_irq)(&node->hdev->lock);
	err = node->server ? -EBUSY : het_greet(node->hdev, hello);
	if (!err)
		node->server = server;
	return err;
}

int het_local_attach(struct het_server *server, struct het_control_attach *args)
{
	struct het_node *node;
	int err;

	guard(mutex)(&het_nodes_lock);
	if (server->hdev)
		return -EISCONN;

	node = het_node_find(args->name);
	if (node) {
		err = het_node_serve(node, server, &args->hello);
	} else {
		node = het_node_create(args->name);
		if (IS_ERR(node))
			return PTR_ERR(node);

		err = het_node_serve(node, server, &args->hello) ?: het_device_register(node->hdev);
		if (err)
			het_node_free(node);
		else
			list_add(&node->link, &het_nodes);
	}
	if (err)
		return err;

	args->minor = node->hdev->minor;
	drm_dev_get(&node->hdev->drm);
	/* Pairs with het_server_device(). */
	smp_store_release(&server->hdev, node->hdev);
	return 0;
}

/* For a server whose file is being closed. While it has no error, its node exists. */
void het_local_detach(struct het_server *server)
{
	struct het_device *hdev = server->hdev;

	spin_lock_irq(&hdev->lock);
	if (!server->error)
		het_node_drop_server(hdev->transport, -ECONNRESET,
				     "the device's server stopped, and its memory is lost");
	spin_unlock_irq(&hdev->lock);
	drm_dev_put(&hdev->drm);
}

static void het_node_remove(struct het_node *node)
{
	list_del(&node->link);

	spin_lock_irq(&node->hdev->lock);
	het_device_set_state(node->hdev, DRM_HET_STATE_GONE);
	het_node_drop_server(node, -ENODEV, NULL);
	spin_unlock_irq(&node->hdev->lock);

	het_device_remove(node->hdev);
	het_node_free(node);
}

int het_local_remove(const char *name)
{
	struct het_node *node;

	guard(mutex)(&het_nodes_lock);
	node = het_node_find(name);
	if (!node)
		return -ENOENT;

	het_node_remove(node);
	return 0;
}

void het_local_remove_all(void)
{
	guard(mutex)(&het_nodes_lock);
	while (!list_empty(&het_nodes))
		het_node_remove(list_first_entry(&het_nodes, struct het_node, link));
}
