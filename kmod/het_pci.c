// SPDX-License-Identifier: GPL-2.0
/*
 * The PCI transport: a virtio device with a queue of commands and a queue of messages. Both use
 * slots that are mapped once, since each unmapping costs a round trip to the device.
 */

#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/virtio.h>
#include <linux/virtio_config.h>
#include <linux/virtio_ids.h>
#include <linux/workqueue.h>

#include "het_drv.h"
#include "het_sched.h"
#include "het_trace.h"

#define HET_SLOTS	64

/* What the device can reach besides buffers and rings. */
struct het_slots {
	u8 commands[HET_SLOTS][HET_MAX_COMMAND_SIZE];
	u8 messages[HET_SLOTS][HET_MAX_MESSAGE_SIZE];
};

/**
 * struct het_pci - The transport of one device. &het_device.lock protects its queues and slots.
 * @hdev: The device.
 * @vqs: By &enum het_pci_queue.
 * @slots: In coherent memory.
 * @slots_dma: Where the device sees them.
 * @free_count: The length of @free_commands.
 * @free_commands: Command slots that the device doesn't have.
 * @receive_work: Reads messages.
 */
struct het_pci {
	struct het_device *hdev;
	struct virtqueue *vqs[HET_PCI_QUEUES];
	struct het_slots *slots;
	dma_addr_t slots_dma;
	unsigned int free_count;
	void *free_commands[HET_SLOTS];
	struct work_struct receive_work;
};

/* Fails only on a queue that the device has broken. */
static int het_pci_post(struct het_pci *pci, enum het_pci_queue queue, void *slot, size_t size)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg.length = size;
	sg_dma_address(&sg) = pci->slots_dma + (slot - (void *)pci->slots);

	if (queue == HET_PCI_COMMANDS)
		return virtqueue_add_outbuf(pci->vqs[queue], &sg, 1, slot, GFP_KERNEL);
	return virtqueue_add_inbuf(pci->vqs[queue], &sg, 1, slot, GFP_KERNEL);
}

static bool het_pci_send(void *transport, const void *cmd, size_t size)
{
	struct het_pci *pci = transport;
	unsigned int len;
	void *slot;

	lockdep_assert_held(&pci->hdev->lock);

	/* The device returns a slot before it replies, so this queue needs no interrupt. */
	slot = virtqueue_get_buf(pci->vqs[HET_PCI_COMMANDS], &len);
	if (!slot && pci->free_count)
		slot = pci->free_commands[--pci->free_count];
	if (!slot)
		return false;

	memcpy(slot, cmd, size);
	if (het_pci_post(pci, HET_PCI_COMMANDS, slot, size)) {
		pci->free_commands[pci->free_count++] = slot;
		return false;
	}
	return true;
}

static void het_pci_kick(void *transport)
{
	struct het_pci *pci = transport;

	virtqueue_kick(pci->vqs[HET_PCI_COMMANDS]);
}

static const struct het_transport_ops het_pci_ops = {
	.send = het_pci_send,
	.kick = het_pci_kick,
};

static void het_pci_receive(struct work_struct *work)
{
	struct het_pci *pci = container_of(work, struct het_pci, receive_work);
	struct virtqueue *vq = pci->vqs[HET_PCI_MESSAGES];
	struct het_device *hdev = pci->hdev;
	unsigned int len, budget;
	void *slot;

	guard(mutex)(&hdev->lock);

	/* The budget keeps a device that never stops talking from holding the lock. */
	for (budget = HET_SLOTS; budget; budget--) {
		slot = virtqueue_get_buf(vq, &len);
		if (!slot)
			break;
		het_sched_receive(hdev, slot, len);
		het_pci_post(pci, HET_PCI_MESSAGES, slot, HET_MAX_MESSAGE_SIZE);
	}
	virtqueue_kick(vq);
	het_sched_run(hdev);

	if (!budget)
		queue_work(system_highpri_wq, work);
}

static void het_pci_interrupt(struct virtqueue *vq)
{
	struct het_pci *pci = vq->vdev->priv;

	trace_het_irq(pci->hdev);
	queue_work(system_highpri_wq, &pci->receive_work);
}

static int het_pci_fill_queues(struct het_pci *pci)
{
	unsigned int i;
	int err;

	guard(mutex)(&pci->hdev->lock);

	for (i = 0; i < HET_PCI_QUEUES; i++) {
		if (virtqueue_get_vring_size(pci->vqs[i]) < HET_SLOTS)
			return -EINVAL;
		err = virtqueue_set_dma_premapped(pci->vqs[i]);
		if (err)
			return err;
	}

	for (i = 0; i < HET_SLOTS; i++) {
		pci->free_commands[pci->free_count++] = pci->slots->commands[i];
		err = het_pci_post(pci, HET_PCI_MESSAGES, pci->slots->messages[i],
				   HET_MAX_MESSAGE_SIZE);
		if (err)
			return err;
	}
	return 0;
}

/* On return the device does no DMA, and no message is being read. */
static void het_pci_stop(struct virtio_device *vdev)
{
	struct het_pci *pci = vdev->priv;
	unsigned int i;

	virtio_reset_device(vdev);
	disable_work_sync(&pci->receive_work);

	for (i = 0; i < HET_PCI_QUEUES; i++) {
		while (virtqueue_detach_unused_buf(pci->vqs[i]))
			;
	}
	vdev->config->del_vqs(vdev);
}

/* Real disks have the same virtio id, and are offered to this driver too. */
static int het_pci_validate(struct virtio_device *vdev)
{
	struct device *parent = vdev->dev.parent;
	u64 magic;

	if (!dev_is_pci(parent) || to_pci_dev(parent)->class >> 8 != HET_PCI_CLASS ||
	    !virtio_has_feature(vdev, VIRTIO_F_VERSION_1))
		return -ENODEV;

	virtio_cread_le(vdev, struct het_pci_config, magic, &magic);
	if (magic != HET_PCI_MAGIC)
		return -ENODEV;

	/* If virtio_blk came first and refused the device, it has left it marked as failed. */
	virtio_reset_device(vdev);
	virtio_add_status(vdev, VIRTIO_CONFIG_S_ACKNOWLEDGE | VIRTIO_CONFIG_S_DRIVER);
	return vdev->config->finalize_features(vdev);
}

static int het_pci_probe(struct virtio_device *vdev)
{
	struct virtqueue_info vqs_info[HET_PCI_QUEUES] = {
		[HET_PCI_COMMANDS] = { "commands" },
		[HET_PCI_MESSAGES] = { "messages", het_pci_interrupt },
	};
	struct device *dma_dev = vdev->dev.parent;
	struct iommu_domain *domain = iommu_get_domain_for_dev(dma_dev);
	struct het_pci *pci;
	int err;

	/* The device caches translations, and only with ATS does it hear when they end. */
	if (!virtio_has_feature(vdev, VIRTIO_F_ACCESS_PLATFORM) || !domain ||
	    !iommu_is_dma_domain(domain) || !to_pci_dev(dma_dev)->ats_enabled)
		return dev_err_probe(&vdev->dev, -EINVAL, "needs a translating IOMMU, and ATS\n");

	pci = devm_kzalloc(&vdev->dev, sizeof(*pci), GFP_KERNEL);
	if (!pci)
		return -ENOMEM;
	vdev->priv = pci;
	INIT_WORK(&pci->receive_work, het_pci_receive);

	pci->hdev = het_device_create(&vdev->dev, dma_dev, &het_pci_ops, pci);
	if (IS_ERR(pci->hdev))
		return PTR_ERR(pci->hdev);

	pci->slots = dma_alloc_coherent(dma_dev, sizeof(*pci->slots), &pci->slots_dma, GFP_KERNEL);
	if (!pci->slots)
		return -ENOMEM;

	err = virtio_find_vqs(vdev, HET_PCI_QUEUES, pci->vqs, vqs_info, NULL);
	if (err)
		goto err_free;

	err = het_pci_fill_queues(pci);
	if (err)
		goto err_stop;

	virtio_device_ready(vdev);
	virtqueue_notify(pci->vqs[HET_PCI_MESSAGES]);

	err = het_device_register(pci->hdev);
	if (err)
		goto err_stop;
	return 0;

err_stop:
	het_pci_stop(vdev);
err_free:
	dma_free_coherent(dma_dev, sizeof(*pci->slots), pci->slots, pci->slots_dma);
	return err;
}

static void het_pci_remove(struct virtio_device *vdev)
{
	struct het_pci *pci = vdev->priv;

	het_device_unplug(pci->hdev);
	het_pci_stop(vdev);
	het_device_fini(pci->hdev);
	dma_free_coherent(vdev->dev.parent, sizeof(*pci->slots), pci->slots, pci->slots_dma);
}

static const struct virtio_device_id het_pci_ids[] = {
	{ VIRTIO_ID_BLOCK, VIRTIO_DEV_ANY_ID },
	{ }
};

static struct virtio_driver het_pci_driver = {
	.driver.name = KBUILD_MODNAME,
	.id_table = het_pci_ids,
	.validate = het_pci_validate,
	.probe = het_pci_probe,
	.remove = het_pci_remove,
};
module_virtio_driver(het_pci_driver);
