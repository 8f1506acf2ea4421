// SPDX-License-Identifier: GPL-2.0
/*
 * The PCI transport: a virtio device with a queue of commands and a queue of messages. Both use
 * slots that are mapped once, since each unmapping costs a round trip to the device.
 */

#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/pci.h>
#include <linux/virtio.h>
#include <linux/virtio_config.h>

#include "het_trace.h"

#define HET_SLOTS	64

#ifdef HET_HAVE_ADD_PREMAPPED
#define virtqueue_set_dma_premapped(vq)	((void)(vq), 0)
#else
#define virtqueue_add_outbuf_premapped	virtqueue_add_outbuf
#define virtqueue_add_inbuf_premapped	virtqueue_add_inbuf_ctx
#endif

/* What the device can reach besides windows and rings. */
struct het_slots {
	u8 commands[HET_SLOTS][HET_MAX_COMMAND_SIZE];
	u8 messages[HET_SLOTS][HET_MAX_MESSAGE_SIZE];
};

/**
 * struct het_pci - The transport of one device.
 * @vdev: What the driver is bound to.
 * @hdev: The device, whose lock protects the fields from @running on.
 * @slots: In coherent memory.
 * @slots_dma: Where the device sees them.
 * @reset_work: Stops the device and starts it again.
 * @running: Whether @vqs exist.
 * @vqs: By &enum het_pci_queue.
 * @spare: For each queue, slots that the device doesn't have.
 * @spare_count: How many.
 * @filling: The slot that takes the next command, or NULL.
 * @filled: How many bytes it has.
 */
struct het_pci {
	struct virtio_device *vdev;
	struct het_device *hdev;
	struct het_slots *slots;
	dma_addr_t slots_dma;
	struct work_struct reset_work;

	bool running;
	struct virtqueue *vqs[HET_PCI_QUEUES];
	void *spare[HET_PCI_QUEUES][HET_SLOTS];
	unsigned int spare_count[HET_PCI_QUEUES];
	void *filling;
	size_t filled;
};

/* Fails only on a queue that the device has broken, which the watchdog then notices. */
static void het_pci_post(struct het_pci *pci, enum het_pci_queue queue, void *slot, size_t size)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg.length = size;
	sg_dma_len(&sg) = size;
	sg_dma_address(&sg) = pci->slots_dma + (slot - (void *)pci->slots);

	if (queue == HET_PCI_COMMANDS)
		virtqueue_add_outbuf_premapped(pci->vqs[queue], &sg, 1, slot, GFP_ATOMIC);
	else
		virtqueue_add_inbuf_premapped(pci->vqs[queue], &sg, 1, slot, NULL, GFP_ATOMIC);
}

static void het_pci_flush(struct het_pci *pci)
{
	if (pci->filling)
		het_pci_post(pci, HET_PCI_COMMANDS, pci->filling, pci->filled);
	pci->filling = NULL;
	pci->filled = 0;
}

static bool het_pci_send(void *transport, const void *cmd, size_t size)
{
	struct het_pci *pci = transport;
	unsigned int *spare = &pci->spare_count[HET_PCI_COMMANDS], len;

	if (pci->filled + size > HET_MAX_COMMAND_SIZE)
		het_pci_flush(pci);

	/* The device returns a slot before it replies, so this queue needs no interrupt. */
	if (!pci->filling)
		pci->filling = virtqueue_get_buf(pci->vqs[HET_PCI_COMMANDS], &len);
	if (!pci->filling && *spare)
		pci->filling = pci->spare[HET_PCI_COMMANDS][--*spare];
	if (!pci->filling)
		return false;

	memcpy(pci->filling + pci->filled, cmd, size);
	pci->filled += size;
	return true;
}

static void het_pci_kick(void *transport)
{
	struct het_pci *pci = transport;

	het_pci_flush(pci);
	virtqueue_kick(pci->vqs[HET_PCI_COMMANDS]);
}

static void het_pci_reset(void *transport)
{
	struct het_pci *pci = transport;

	queue_work(het_reset_wq, &pci->reset_work);
}

static const struct het_transport_ops het_pci_ops = {
	.send = het_pci_send,
	.kick = het_pci_kick,
	.reset = het_pci_reset,
};

static void het_pci_refill(struct het_pci *pci)
{
	unsigned int *spare = &pci->spare_count[HET_PCI_MESSAGES];

	while (*spare)
		het_pci_post(pci, HET_PCI_MESSAGES, pci->spare[HET_PCI_MESSAGES][--*spare],
			     HET_MAX_MESSAGE_SIZE);
	virtqueue_kick(pci->vqs[HET_PCI_MESSAGES]);
}

/* Slots go back only afterwards, so a device that never stops talking can't keep this going. */
static void het_pci_drain(struct het_pci *pci, struct virtqueue *vq)
{
	unsigned int len;
	void *slot;

	while ((slot = virtqueue_get_buf(vq, &len))) {
		het_receive(pci->hdev, slot, min_t(size_t, len, HET_MAX_MESSAGE_SIZE));
		pci->spare[HET_PCI_MESSAGES][pci->spare_count[HET_PCI_MESSAGES]++] = slot;
	}
}

static void het_pci_interrupt(struct virtqueue *vq)
{
	struct het_pci *pci = vq->vdev->priv;
	struct het_device *hdev = pci->hdev;

	guard(spinlock_irqsave)(&hdev->lock);
	if (!pci->running)
		return;

	hdev->counters.interrupts++;
	trace_het_irq(hdev->minor);

	virtqueue_disable_cb(vq);
	het_pci_drain(pci, vq);
	if (!virtqueue_enable_cb(vq))
		het_pci_drain(pci, vq);

	het_sched_run(hdev);
	if (pci->spare_count[HET_PCI_MESSAGES] >= HET_SLOTS / 2)
		het_pci_refill(pci);
}

static int het_pci_start(struct het_pci *pci)
{
	struct virtqueue_info vqs_info[HET_PCI_QUEUES] = {
		[HET_PCI_COMMANDS] = { "commands" },
		[HET_PCI_MESSAGES] = { "messages", het_pci_interrupt },
	};
	struct virtio_device *vdev = pci->vdev;
	unsigned int i;
	int err;

	err = virtio_find_vqs(vdev, HET_PCI_QUEUES, pci->vqs, vqs_info, NULL);
	if (err)
		return err;

	for (i = 0; i < HET_PCI_QUEUES; i++) {
		if (virtqueue_get_vring_size(pci->vqs[i]) < HET_SLOTS ||
		    virtqueue_set_dma_premapped(pci->vqs[i])) {
			virtio_reset_device(vdev);
			vdev->config->del_vqs(vdev);
			return -EINVAL;
		}
		pci->spare_count[i] = HET_SLOTS;
	}
	for (i = 0; i < HET_SLOTS; i++) {
		pci->spare[HET_PCI_COMMANDS][i] = pci->slots->commands[i];
		pci->spare[HET_PCI_MESSAGES][i] = pci->slots->messages[i];
	}
	virtio_device_ready(vdev);

	guard(spinlock_irq)(&pci->hdev->lock);
	pci->running = true;
	het_pci_refill(pci);
	return 0;
}

/* On return the device does no DMA, and its jobs have failed. It needs no memory up to there. */
static void het_pci_stop(struct het_pci *pci, enum drm_het_state state)
{
	struct het_device *hdev = pci->hdev;
	bool was_running;
	unsigned int i;

	spin_lock_irq(&hdev->lock);
	het_device_set_state(hdev, state);
	was_running = pci->running;
	pci->running = false;
	spin_unlock_irq(&hdev->lock);

	virtio_reset_device(pci->vdev);

	spin_lock_irq(&hdev->lock);
	het_device_lost(hdev, "the device was reset and lost its memory");
	spin_unlock_irq(&hdev->lock);
	if (!was_running)
		return;

	for (i = 0; i < HET_PCI_QUEUES; i++) {
		while (virtqueue_detach_unused_buf(pci->vqs[i]))
			;
	}
	pci->vdev->config->del_vqs(pci->vdev);
}

/* Takes a device that has been reset as far as the virtio core does before it probes. */
int het_pci_negotiate(struct virtio_device *vdev)
{
	virtio_add_status(vdev, VIRTIO_CONFIG_S_ACKNOWLEDGE | VIRTIO_CONFIG_S_DRIVER);
	return vdev->config->finalize_features(vdev);
}

static void het_pci_restart(struct work_struct *work)
{
	struct het_pci *pci = container_of(work, struct het_pci, reset_work);
	int err;

	het_pci_stop(pci, DRM_HET_STATE_DOWN);
	err = het_pci_negotiate(pci->vdev);
	if (!err) {
		virtio_add_status(pci->vdev, VIRTIO_CONFIG_S_FEATURES_OK);
		err = het_pci_start(pci);
	}
	if (err)
		dev_err(&pci->vdev->dev, "down until it is bound anew: error %d\n", err);
}

static enum het_addressing het_pci_addressing(struct device *dma_dev)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(dma_dev);

	/* Only swiotlb limits the size of a mapping. */
	if (dma_max_mapping_size(dma_dev) != SIZE_MAX)
		return HET_ADDRESSING_SWIOTLB;
	if (!domain || !iommu_is_dma_domain(domain))
		return HET_ADDRESSING_DIRECT;
	return to_pci_dev(dma_dev)->ats_enabled ? HET_ADDRESSING_IOMMU : HET_ADDRESSING_NO_ATS;
}

static void het_pci_free_buffers(struct het_pci *pci)
{
	het_bounce_free(pci->hdev);
	dma_free_coherent(pci->hdev->dma_dev, sizeof(*pci->slots), pci->slots, pci->slots_dma);
}

int het_pci_probe(struct virtio_device *vdev)
{
	struct device *dma_dev = vdev->dev.parent;
	struct het_pci *pci;
	int err;

	/* Without it, virtio bypasses the DMA API. */
	if (!virtio_has_feature(vdev, VIRTIO_F_ACCESS_PLATFORM))
		return dev_err_probe(&vdev->dev, -EINVAL, "QEMU must have iommu_platform=on\n");
	dma_set_max_seg_size(dma_dev, UINT_MAX);

	pci = devm_kzalloc(&vdev->dev, sizeof(*pci), GFP_KERNEL);
	if (!pci)
		return -ENOMEM;
	vdev->priv = pci;
	pci->vdev = vdev;
	INIT_WORK(&pci->reset_work, het_pci_restart);

	pci->hdev = het_device_create(&vdev->dev, dma_dev, &het_pci_ops, pci);
	if (IS_ERR(pci->hdev))
		return PTR_ERR(pci->hdev);
	pci->hdev->addressing = het_pci_addressing(dma_dev);

	pci->slots = dma_alloc_coherent(dma_dev, sizeof(*pci->slots), &pci->slots_dma, GFP_KERNEL);
	if (!pci->slots)
		return -ENOMEM;

	err = het_bounce_alloc(pci->hdev) ?: het_pci_start(pci) ?: het_device_register(pci->hdev);
	if (err) {
		het_pci_stop(pci, DRM_HET_STATE_GONE);
		het_pci_free_buffers(pci);
	}
	return err;
}

void het_pci_remove(struct virtio_device *vdev)
{
	struct het_pci *pci = vdev->priv;

	/* First, so that no reset follows. */
	scoped_guard(spinlock_irq, &pci->hdev->lock)
		het_device_set_state(pci->hdev, DRM_HET_STATE_GONE);
	cancel_work_sync(&pci->reset_work);

	het_pci_stop(pci, DRM_HET_STATE_GONE);
	het_device_remove(pci->hdev);
	het_pci_free_buffers(pci);
}
