// SPDX-License-Identifier: GPL-2.0
/* The counters and settings in /sys/class/accel/accelN. */

#include <linux/device.h>

#include <drm/drm_file.h>

#include "het_drv.h"

#define HET_MIN_TIMEOUT_MS	100
#define HET_MAX_TIMEOUT_MS	(24 * 3600 * 1000)

static struct het_device *het_of(struct device *dev)
{
	struct drm_minor *minor = dev_get_drvdata(dev);

	return to_het_device(minor->dev);
}

struct het_number_attribute {
	struct device_attribute attr;
	size_t offset;
};

static ssize_t het_number_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	size_t offset = container_of(attr, struct het_number_attribute, attr)->offset;

	/* A counter may be a moment old. */
	return sysfs_emit(buf, "%llu\n", data_race(*(u64 *)((void *)het_of(dev) + offset)));
}

#define HET_NUMBER(file, field)	(&((struct het_number_attribute){	\
	__ATTR(file, 0444, het_number_show, NULL),			\
	offsetof(struct het_device, field) }).attr.attr)

static ssize_t het_power_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	size_t offset = container_of(attr, struct het_number_attribute, attr)->offset;
	struct het_device *hdev = het_of(dev);

	guard(spinlock_irq)(&hdev->lock);
	return sysfs_emit(buf, "%u\n", *(u32 *)((void *)&hdev->info.power + offset));
}

#define HET_POWER(file, field)	(&((struct het_number_attribute){	\
	__ATTR(file, 0444, het_power_show, NULL),			\
	offsetof(struct drm_het_power, field) }).attr.attr)

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = { "up", "down", "gone" };

	return sysfs_emit(buf, "%s\n", names[READ_ONCE(het_of(dev)->info.state)]);
}
static DEVICE_ATTR_RO(state);

static ssize_t addressing_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = { "none", "direct", "iommu", "no-ats", "swiotlb" };

	return sysfs_emit(buf, "%s\n", names[het_of(dev)->addressing]);
}
static DEVICE_ATTR_RO(addressing);

static ssize_t uuid_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct het_device *hdev = het_of(dev);

	guard(spinlock_irq)(&hdev->lock);
	return sysfs_emit(buf, "%16phN\n", hdev->info.uuid);
}
static DEVICE_ATTR_RO(uuid);

static ssize_t timeout_ms_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(het_of(dev)->timeout_ms));
}

static ssize_t timeout_ms_store(struct device *dev, struct device_attribute *attr, const char *buf,
				size_t size)
{
	u32 value;
	int err = kstrtou32(buf, 10, &value);

	if (err)
		return err;
	if (value < HET_MIN_TIMEOUT_MS || value > HET_MAX_TIMEOUT_MS)
		return -ERANGE;

	WRITE_ONCE(het_of(dev)->timeout_ms, value);
	return size;
}
static DEVICE_ATTR_RW(timeout_ms);

static ssize_t buffer_limit_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", READ_ONCE(het_of(dev)->buffer_limit));
}

static ssize_t buffer_limit_store(struct device *dev, struct device_attribute *attr,
				  const char *buf, size_t size)
{
	u64 value;
	int err = kstrtou64(buf, 10, &value);

	if (err)
		return err;

	WRITE_ONCE(het_of(dev)->buffer_limit, value);
	return size;
}
static DEVICE_ATTR_RW(buffer_limit);

static ssize_t reset_store(struct device *dev, struct device_attribute *attr, const char *buf,
			   size_t size)
{
	struct het_device *hdev = het_of(dev);

	if (!sysfs_streq(buf, "1"))
		return -EINVAL;

	guard(spinlock_irq)(&hdev->lock);
	het_device_reset(hdev, "asked for in sysfs");
	return size;
}
static DEVICE_ATTR_WO(reset);

static struct attribute *het_sysfs_attrs[] = {
	&dev_attr_state.attr,
	&dev_attr_addressing.attr,
	&dev_attr_uuid.attr,
	HET_POWER(idle_mw, idle_mw),
	HET_POWER(busy_mw, busy_mw),
	HET_POWER(pj_per_byte, pj_per_byte),
	HET_POWER(power_measured, flags),
	&dev_attr_timeout_ms.attr,
	&dev_attr_buffer_limit.attr,
	&dev_attr_reset.attr,
	HET_NUMBER(epoch, info.epoch),
	HET_NUMBER(jobs_completed, counters.jobs_completed),
	HET_NUMBER(jobs_failed, counters.jobs_failed),
	HET_NUMBER(jobs_timed_out, counters.jobs_timed_out),
	HET_NUMBER(busy_ns, counters.busy_ns),
	HET_NUMBER(bytes_up, counters.bytes_up),
	HET_NUMBER(bytes_down, counters.bytes_down),
	HET_NUMBER(faults, counters.faults),
	HET_NUMBER(preemptions, counters.preemptions),
	HET_NUMBER(interrupts, counters.interrupts),
	HET_NUMBER(resets, counters.resets),
	HET_NUMBER(bad_messages, counters.bad_messages),
	HET_NUMBER(energy_uj, counters.energy_uj),
	HET_NUMBER(resident_bytes, resident_bytes),
	HET_NUMBER(huge_bytes, huge_bytes),
	HET_NUMBER(evicted_bytes, evicted_bytes),
	NULL
};

static const struct attribute_group het_sysfs_group = { .attrs = het_sysfs_attrs };
const struct attribute_group *het_sysfs_groups[] = { &het_sysfs_group, NULL };
