/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_DRV_H
#define _HET_DRV_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include <drm/drm_device.h>

#include "het_accel.h"
#include "het_device.h"
#include "het_probes.h"

struct drm_printer;
struct het_device;
struct het_job;
struct het_queue;
struct io_uring_cmd;
struct virtio_device;

/**
 * struct het_transport_ops - How commands reach a device. All are called with &het_device.lock
 * held, and only while the device is up. The other way, a transport calls het_receive().
 * @send: Copies a command for the device. Returns false if there is no room for now.
 * @kick: Tells the device of the commands sent so far.
 * @reset: Stops the device, now or soon, then calls het_device_lost() and lets it start again.
 */
struct het_transport_ops {
	bool (*send)(void *transport, const void *cmd, size_t size);
	void (*kick)(void *transport);
	void (*reset)(void *transport);
};

/* The files of these names in sysfs. Documentation/driver.md says what each counts. */
struct het_counters {
	u64 jobs_completed;
	u64 jobs_failed;
	u64 jobs_timed_out;
	u64 busy_ns;
	u64 bytes_up;
	u64 bytes_down;
	u64 faults;
	u64 preemptions;
	u64 interrupts;
	u64 resets;
	u64 bad_messages;
	u64 energy_uj;
};

/**
 * enum het_addressing - How a device reaches memory.
 * @HET_ADDRESSING_NONE: It is a local server, for which the driver copies.
 * @HET_ADDRESSING_DIRECT: By physical address: there is no IOMMU, or it passes addresses through.
 * @HET_ADDRESSING_IOMMU: Through an IOMMU, with ATS.
 * @HET_ADDRESSING_NO_ATS: Through an IOMMU, but it may never hear that a translation has ended. So
 *	windows go through bounce buffers, which stay mapped.
 * @HET_ADDRESSING_SWIOTLB: Any streaming mapping would be a copy, as in a confidential guest. So
 *	windows go through bounce buffers, which are coherent, and nothing can be registered.
 */
enum het_addressing {
	HET_ADDRESSING_NONE,
	HET_ADDRESSING_DIRECT,
	HET_ADDRESSING_IOMMU,
	HET_ADDRESSING_NO_ATS,
	HET_ADDRESSING_SWIOTLB,
};

/*
 * Virtio is coherent, and a device whose mappings would bounce gets none, so no mapping needs a
 * sync. That also allows a page to be in several at once.
 */
#define HET_DMA_ATTRS		DMA_ATTR_SKIP_CPU_SYNC

#define HET_BOUNCE_BUFFERS	4
#define HET_BOUNCE_SIZE		SZ_2M

/**
 * struct het_bounce - A coherent buffer through which the driver copies a piece of a window.
 * @data: Where the driver sees it, or NULL.
 * @address: Where the device does.
 * @taken: Under &het_device.lock.
 */
struct het_bounce {
	void *data;
	dma_addr_t address;
	bool taken;
};

/**
 * struct het_device - One accel node.
 * @drm: Its DRM device, which open files and jobs' inputs keep alive.
 * @minor: The N of /dev/accel/accelN.
 * @dma_dev: What memory is mapped for. NULL if the driver copies for the device.
 * @addressing: Set by the transport before it starts the device.
 * @bounces: Unless the addressing is direct or none.
 * @ops: The transport's.
 * @transport: Passed to @ops.
 * @greeted: Completes with the device's first hello.
 * @released: Woken when a bounce buffer is free, and when a device that is gone has become idle.
 * @tick: Runs the watchdog while jobs are in flight.
 * @run_work: Goes on where a run of the scheduler has had to stop.
 * @fence_work: Runs the scheduler for a fence that has signalled.
 * @timeout_ms: In sysfs: the longest that a job may make no progress.
 * @buffer_limit: In sysfs: the bytes of buffers that each context may have.
 * @fault_unmapped: In debugfs: aim copies at an address that is never mapped.
 * @fault_read_only: In debugfs: leave it to the IOMMU to refuse downloads to read-only buffers.
 * @lock: Protects the fields from here to @counters, and all contexts, queues and submitted jobs.
 * @info: From the latest hello, with the epoch and the state that clients see.
 * @wire_epoch: The device's own number for that epoch.
 * @takes_segments: Whether it has HET_FEATURE_SEGMENTS.
 * @lost_epoch: Jobs of this epoch and earlier ones that are still queued fail in their turn.
 * @lost_error: With this errno.
 * @lost_text: And this text.
 * @last_context: The latest context's id.
 * @commands: How many have been sent.
 * @contexts: The open ones.
 * @busy_queues: Those with jobs that haven't ended, in the order of their turns, unless they sleep.
 * @fenced_queues: Those that sleep until a fence signals.
 * @registrations: Those that the device has or may get.
 * @notices: Jobs in flight about which the device has yet to be told something.
 * @in_flight: Jobs that the device has, by their id modulo the size.
 * @taken: Which of those places are in use.
 * @in_flight_count: How many.
 * @unfinished: The jobs that haven't ended, and the registrations that haven't been undone.
 * @vclock: The virtual time of the context that was last furthest behind.
 * @counters: For sysfs.
 * @share_lock: Protects @shares.
 * @shares: What DRM_IOCTL_HET_SET_SHARE has said about processes.
 * @bo_lock: Protects the fields from here to @evicted_bytes, and each &het_bo.uses.
 * @idle_bos: Buffers that have pages and no use, the least recently used first.
 * @used_bos: Buffers in use.
 * @idle_bytes: The size of @idle_bos.
 * @resident_bytes: The size of all buffers that have pages.
 * @huge_bytes: How much of that is in huge pages.
 * @evicted_bytes: What @shrinker has let go of so far.
 * @shrinker: Takes the pages from idle buffers.
 * @import_lock: Protects @imports.
 * @imports: Imported buffers that are mapped.
 */
struct het_device {
	struct drm_device drm;
	u32 minor;
	struct device *dma_dev;
	enum het_addressing addressing;
	struct het_bounce bounces[HET_BOUNCE_BUFFERS];
	const struct het_transport_ops *ops;
	void *transport;
	struct completion greeted;
	wait_queue_head_t released;
	struct timer_list tick;
	struct work_struct run_work;
	struct work_struct fence_work;
	u32 timeout_ms;
	u64 buffer_limit;
	bool fault_unmapped;
	bool fault_read_only;

	spinlock_t lock; /* see above */
	struct drm_het_info info;
	u64 wire_epoch;
	bool takes_segments;
	u64 lost_epoch;
	int lost_error;
	const char *lost_text;
	u64 last_context;
	u64 commands;
	struct list_head contexts;
	struct list_head busy_queues;
	struct list_head fenced_queues;
	struct list_head registrations;
	struct list_head notices;
	struct het_job *in_flight[HET_MAX_IN_FLIGHT];
	DECLARE_BITMAP(taken, HET_MAX_IN_FLIGHT);
	unsigned int in_flight_count;
	unsigned int unfinished;
	u64 vclock;
	struct het_counters counters;

	struct mutex share_lock; /* see above */
	struct list_head shares;

	struct mutex bo_lock; /* see above */
	struct list_head idle_bos;
	struct list_head used_bos;
	u64 idle_bytes;
	u64 resident_bytes;
	u64 huge_bytes;
	u64 evicted_bytes;
	struct shrinker *shrinker;

	struct mutex import_lock; /* see above */
	struct list_head imports;
};

/**
 * struct het_user - What one user has of one device.
 * @ref: Held by contexts and by jobs' inputs.
 * @link: In the list of all users.
 * @minor: The device's.
 * @uid: Whose it is.
 * @number: What the device calls it.
 * @fault_wq: For work that waits for this user's pages, which may never arrive.
 * @free_work: Destroys that.
 * @registered: How many memories it has registered.
 * @registered_bytes: Their size.
 * @contexts: Under &het_device.lock: how many it has open.
 * @in_flight: Likewise, how many of its jobs the device has.
 */
struct het_user {
	struct kref ref;
	struct list_head link;
	u32 minor;
	kuid_t uid;
	u16 number;
	struct workqueue_struct *fault_wq;
	struct work_struct free_work;
	atomic_t registered;
	atomic64_t registered_bytes;
	unsigned int contexts;
	unsigned int in_flight;
};

/**
 * struct het_context - One open file.
 * @ref: Held by the file, by its queues, and by the buffers and registrations that it made.
 * @user: A reference to the user who opened it.
 * @registered: Its &struct het_registration, by the memory's number.
 * @revoking: How many of those are being undone. Meanwhile none of its jobs ends.
 * @id: Stamped on its commands.
 * @pid: The process that opened it.
 * @buffer_bytes: The size of the buffers that it made and that still exist.
 * @status: Its status pages, until the file is closed.
 * @link: In &het_device.contexts.
 * @queues: By slot.
 * @queues_made: Keeps a stale number from naming a new queue.
 * @close_queue: Made in advance, as is @close_job, because closing can't fail.
 * @close_job: HET_OP_CLOSE.
 * @used: Whether the device has had a command of it.
 * @pending: How many of its jobs haven't ended.
 * @in_flight: How many the device has.
 * @priority: Added to that of its queues.
 * @weight: Its claim to device time.
 * @vtime: The device time of its launches, scaled by @weight.
 * @compute_ns: The same, unscaled.
 * @copy_ns: The device time of its other jobs.
 * @energy_uj: What the device has reported for its jobs.
 */
struct het_context {
	struct kref ref;
	struct het_user *user;
	struct xarray registered;
	unsigned int revoking;
	u64 id;
	struct pid *pid;
	atomic64_t buffer_bytes;
	struct drm_het_status *status;
	struct list_head link;
	struct het_queue *queues[DRM_HET_MAX_QUEUES];
	u32 queues_made;
	struct het_queue *close_queue;
	struct het_job *close_job;
	bool used;
	unsigned int pending;
	unsigned int in_flight;
	int priority;
	u32 weight;
	u64 vtime;
	u64 compute_ns;
	u64 copy_ns;
	u64 energy_uj;
};

static inline struct het_device *to_het_device(struct drm_device *drm)
{
	return container_of(drm, struct het_device, drm);
}

/* Whether the device is given DMA mappings of buffers and of clients' pages for its windows. */
static inline bool het_maps_windows(const struct het_device *hdev)
{
	return hdev->addressing == HET_ADDRESSING_DIRECT ||
	       hdev->addressing == HET_ADDRESSING_IOMMU;
}

static inline bool het_has_iommu(const struct het_device *hdev)
{
	return hdev->addressing == HET_ADDRESSING_IOMMU ||
	       hdev->addressing == HET_ADDRESSING_NO_ATS;
}

/* het_drv.c. Work on het_wq may wait for memory and for a device; work on het_reset_wq doesn't. */
extern const struct drm_driver het_drm_driver;
extern struct workqueue_struct *het_wq, *het_reset_wq;

/* het_dev.c. The last four need &het_device.lock. */
struct het_device *het_device_create(struct device *parent, struct device *dma_dev,
				     const struct het_transport_ops *ops, void *transport);
int het_device_register(struct het_device *hdev);
void het_device_remove(struct het_device *hdev);
void het_device_finish_one(struct het_device *hdev);
void het_device_set_state(struct het_device *hdev, enum drm_het_state state);
void het_device_reset(struct het_device *hdev, const char *why);
void het_device_lost(struct het_device *hdev, const char *text);

/* het_context.c */
int het_context_open(struct drm_device *drm, struct drm_file *file);
void het_context_close(struct drm_device *drm, struct drm_file *file);
void het_context_put(struct het_context *ctx);
int het_status_mmap(struct het_context *ctx, struct vm_area_struct *vma);
void het_show_fdinfo(struct drm_printer *p, struct drm_file *file);

/* het_user.c */
struct het_user *het_user_get_current(struct het_device *hdev);
void het_user_put(struct het_user *user);

/* het_message.c. Both need &het_device.lock. */
int het_greet(struct het_device *hdev, struct het_msg_hello *hello);
int het_receive(struct het_device *hdev, const void *data, size_t size);

/* het_sysfs.c */
extern const struct attribute_group *het_sysfs_groups[];

/* het_pci.c */
int het_pci_negotiate(struct virtio_device *vdev);
int het_pci_probe(struct virtio_device *vdev);
void het_pci_remove(struct virtio_device *vdev);

/* het_virtio.c */
int het_virtio_register(void);
void het_virtio_unregister(void);

#endif
