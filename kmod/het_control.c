// SPDX-License-Identifier: GPL-2.0
/* /dev/het-control: a server reads commands, writes messages, and has the driver copy for it. */

#include <linux/module.h>
#include <linux/poll.h>

#include "het_local.h"
#include "het_queue.h"
#include "het_register.h"

#define HET_FIFO_SIZE		SZ_64K
#define HET_OUTGOING_SIZE	((size_t)3 * HET_MAX_COMMAND_SIZE)
/* All of a write is read with interrupts off. */
#define HET_MAX_WRITE		SZ_512K

static int het_control_open(struct inode *inode, struct file *filp)
{
	struct het_server *server = kzalloc(struct_size(server, outgoing, HET_OUTGOING_SIZE),
					    GFP_KERNEL_ACCOUNT);

	if (!server)
		return -ENOMEM;
	if (kfifo_alloc(&server->commands, HET_FIFO_SIZE, GFP_KERNEL_ACCOUNT)) {
		kfree(server);
		return -ENOMEM;
	}

	mutex_init(&server->read_lock);
	init_waitqueue_head(&server->wait);
	filp->private_data = server;
	return stream_open(inode, filp);
}

static int het_control_release(struct inode *inode, struct file *filp)
{
	struct het_server *server = filp->private_data;

	if (server->hdev)
		het_local_detach(server);
	kfifo_free(&server->commands);
	kfree(server);
	return 0;
}

/* Returns the device that the file serves, or an error pointer. */
static struct het_device *het_server_device(struct het_server *server)
{
	/* Pairs with het_local_attach(). */
	struct het_device *hdev = smp_load_acquire(&server->hdev);
	int err = hdev ? READ_ONCE(server->error) : -ENOTCONN;

	return err ? ERR_PTR(err) : hdev;
}

static bool het_server_has_commands(struct het_server *server, struct het_device *hdev)
{
	guard(spinlock_irq)(&hdev->lock);
	return !kfifo_is_empty(&server->commands);
}

static ssize_t het_server_drain(struct het_server *server, struct het_device *hdev,
				char __user *buf, size_t room)
{
	struct het_command *next;
	size_t filled, size = 0;

	guard(mutex)(&server->read_lock);
	spin_lock_irq(&hdev->lock);
	filled = kfifo_out_peek(&server->commands, server->outgoing, min(room, HET_OUTGOING_SIZE));
	spin_unlock_irq(&hdev->lock);

	for (; filled - size >= sizeof(*next); size += le32_to_cpu(next->size)) {
		next = (void *)server->outgoing + size;
		if (le32_to_cpu(next->size) > filled - size)
			break;
	}
	if (!size)
		return 0;
	if (copy_to_user(buf, server->outgoing, size))
		return -EFAULT;

	guard(spinlock_irq)(&hdev->lock);
	kfifo_skip_count(&server->commands, size);
	het_sched_run(hdev);
	return size;
}

static ssize_t het_control_read(struct file *filp, char __user *buf, size_t room, loff_t *pos)
{
	struct het_server *server = filp->private_data;
	struct het_device *hdev;
	ssize_t done;
	int err;

	if (room < HET_MAX_COMMAND_SIZE)
		return -EINVAL;

	for (;;) {
		hdev = het_server_device(server);
		if (IS_ERR(hdev))
			return PTR_ERR(hdev);

		done = het_server_drain(server, hdev, buf, room);
		if (done)
			return done;
		if (filp->f_flags & O_NONBLOCK)
			return -EAGAIN;

		err = wait_event_interruptible(server->wait, READ_ONCE(server->error) ||
					       het_server_has_commands(server, hdev));
		if (err)
			return err;
	}
}

static ssize_t het_control_write(struct file *filp, const char __user *buf, size_t size,
				 loff_t *pos)
{
	struct het_server *server = filp->private_data;
	struct het_device *hdev = het_server_device(server);
	void *messages;
	int err;

	if (IS_ERR(hdev))
		return PTR_ERR(hdev);
	if (size > HET_MAX_WRITE)
		return -EINVAL;

	messages = vmemdup_user(buf, size);
	if (IS_ERR(messages))
		return PTR_ERR(messages);

	spin_lock_irq(&hdev->lock);
	err = server->error ?: het_receive(hdev, messages, size);
	het_sched_run(hdev);
	spin_unlock_irq(&hdev->lock);

	kvfree(messages);
	return err ?: size;
}

static __poll_t het_control_poll(struct file *filp, poll_table *table)
{
	struct het_server *server = filp->private_data;
	struct het_device *hdev;

	poll_wait(filp, &server->wait, table);
	hdev = het_server_device(server);
	if (IS_ERR(hdev))
		return EPOLLHUP;
	return EPOLLOUT | (het_server_has_commands(server, hdev) ? EPOLLIN : 0);
}

/* Makes the caller one of the users of a job that is in flight, or returns an error pointer. */
static struct het_job *het_server_use_job(struct het_server *server, u64 id)
{
	struct het_device *hdev = het_server_device(server);
	struct het_job *job;

	if (IS_ERR(hdev))
		return ERR_CAST(hdev);

	guard(spinlock_irq)(&hdev->lock);
	job = hdev->in_flight[id % HET_MAX_IN_FLIGHT];
	if (server->error)
		return ERR_PTR(server->error);
	if (!job || job->id != id)
		return ERR_PTR(-ENOENT);
	if (!job->inputs)
		return ERR_PTR(-EINVAL);

	refcount_inc(&job->users);
	return job;
}

/* With a null @copy, opens the job's registered pages. */
static int het_control_access(struct het_server *server, u64 id, struct het_control_copy *copy)
{
	struct het_job *job = het_server_use_job(server, id);
	int result = -EINVAL;

	if (IS_ERR(job))
		return PTR_ERR(job);

	if (copy)
		result = het_copy(job, copy);
	else if (job->op == HET_OP_REGISTER)
		result = het_registration_open(job->inputs->registration);
	het_job_unuse(job);
	return result;
}

static long het_control_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct het_control_attach __user *user = (void __user *)arg;
	union {
		struct het_control_attach attach;
		struct het_control_remove remove;
		struct het_control_copy copy;
		struct het_control_pages pages;
	} args;
	char *name = args.attach.name;

	if (cmd != HET_CONTROL_COPY && cmd != HET_CONTROL_ATTACH && cmd != HET_CONTROL_REMOVE &&
	    cmd != HET_CONTROL_PAGES)
		return -ENOTTY;
	if (copy_from_user(&args, user, _IOC_SIZE(cmd)))
		return -EFAULT;
	if (cmd == HET_CONTROL_COPY)
		return het_control_access(filp->private_data, args.copy.id, &args.copy);
	if (cmd == HET_CONTROL_PAGES)
		return het_control_access(filp->private_data, args.pages.id, NULL);

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (!*name || strnlen(name, sizeof(args.remove.name)) == sizeof(args.remove.name))
		return -EINVAL;
	if (cmd == HET_CONTROL_REMOVE)
		return het_local_remove(name);
	if (args.attach.flags)
		return -EINVAL;

	return het_local_attach(filp->private_data, &args.attach) ?:
	       put_user(args.attach.minor, &user->minor);
}

static const struct file_operations het_control_fops = {
	.owner = THIS_MODULE,
	.open = het_control_open,
	.release = het_control_release,
	.read = het_control_read,
	.write = het_control_write,
	.poll = het_control_poll,
	.unlocked_ioctl = het_control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

struct miscdevice het_control_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = HET_CONTROL_NAME,
	.fops = &het_control_fops,
	.mode = 0600,
};
