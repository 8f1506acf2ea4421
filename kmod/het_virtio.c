// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the PCI transport's devices. They have a disk's virtio id, and the virtio core marks a
 * device as failed whenever a driver refuses it. So this driver must never be offered a real disk:
 * it matches a vendor id of its own, which it gives to the devices of its PCI class.
 */

#include <linux/module.h>
#include <linux/pci.h>
#include <linux/virtio.h>
#include <linux/virtio_config.h>
#include <linux/virtio_ids.h>

#include "het_drv.h"

/* A real one is a PCI vendor's, and has 16 bits. */
#define HET_VIRTIO_VENDOR	lower_32_bits(HET_PCI_MAGIC)

/* Only so that udev loads the module. It is virtio-pci that binds to these. */
static const struct pci_device_id het_pci_ids[] __maybe_unused = {
	{ PCI_VENDOR_ID_REDHAT_QUMRANET, PCI_ANY_ID, PCI_ANY_ID, PCI_ANY_ID, HET_PCI_CLASS << 8,
	  0xffff00 },
	{ }
};
MODULE_DEVICE_TABLE(pci, het_pci_ids);

static int het_virtio_validate(struct virtio_device *vdev)
{
	u64 magic;

	if (!virtio_has_feature(vdev, VIRTIO_F_VERSION_1))
		return -ENODEV;

	virtio_cread_le(vdev, struct het_pci_config, magic, &magic);
	if (magic != HET_PCI_MAGIC)
		return -ENODEV;

	/* If virtio_blk came first and refused the device, it has left it marked as failed. */
	virtio_reset_device(vdev);
	return het_pci_negotiate(vdev);
}

static const struct virtio_device_id het_virtio_ids[] = {
	{ VIRTIO_ID_BLOCK, HET_VIRTIO_VENDOR },
	{ }
};

static struct virtio_driver het_virtio_driver = {
	.driver.name = KBUILD_MODNAME,
	.id_table = het_virtio_ids,
	.validate = het_virtio_validate,
	.probe = het_pci_probe,
	.remove = het_pci_remove,
};

static int het_virtio_claim(struct device *dev, void *unused)
{
	if (dev_is_pci(dev->parent) && to_pci_dev(dev->parent)->class >> 8 == HET_PCI_CLASS &&
	    dev_to_virtio(dev)->id.device == VIRTIO_ID_BLOCK)
		dev_to_virtio(dev)->id.vendor = HET_VIRTIO_VENDOR;
	return 0;
}

/* A new device gets here before any driver is tried. */
static int het_virtio_notify(struct notifier_block *block, unsigned long event, void *dev)
{
	if (event == BUS_NOTIFY_ADD_DEVICE)
		het_virtio_claim(dev, NULL);
	return NOTIFY_DONE;
}

static struct notifier_block het_virtio_notifier = { .notifier_call = het_virtio_notify };

int het_virtio_register(void)
{
	struct device_driver *driver = &het_virtio_driver.driver;
	int err = register_virtio_driver(&het_virtio_driver);

	if (err)
		return err;

	err = bus_register_notifier(driver->bus, &het_virtio_notifier);
	if (err) {
		unregister_virtio_driver(&het_virtio_driver);
		return err;
	}
	bus_for_each_dev(driver->bus, NULL, NULL, het_virtio_claim);
	err = driver_attach(driver);
	if (err)
		het_virtio_unregister();
	return err;
}

void het_virtio_unregister(void)
{
	bus_unregister_notifier(het_virtio_driver.driver.bus, &het_virtio_notifier);
	unregister_virtio_driver(&het_virtio_driver);
}
