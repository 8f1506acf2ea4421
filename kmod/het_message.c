// SPDX-License-Identifier: GPL-2.0
/* Reads the device's messages, as untrusted input that it may still be changing. */

#include <linux/ctype.h>
#include <linux/device.h>
#include <linux/timekeeping.h>

#include "het_queue.h"

#define HET_REPLY_FIXED_SIZE	offsetof(struct het_msg_reply, text)
#define HET_FEATURES		(HET_FEATURE_POINTERS | HET_FEATURE_PREEMPT | \
				 HET_FEATURE_OPENCL_C | HET_FEATURE_CUDA | HET_FEATURE_FLOAT64)
#define HET_REGISTER_FEATURES	(HET_FEATURE_REGISTER | HET_FEATURE_IN_PLACE)

static_assert(DRM_HET_FEATURE_POINTERS == HET_FEATURE_POINTERS);
static_assert(DRM_HET_FEATURE_PREEMPT == HET_FEATURE_PREEMPT);
static_assert(DRM_HET_FEATURE_OPENCL_C == HET_FEATURE_OPENCL_C);
static_assert(DRM_HET_FEATURE_CUDA == HET_FEATURE_CUDA);
static_assert(DRM_HET_FEATURE_FLOAT64 == HET_FEATURE_FLOAT64);
static_assert(DRM_HET_POWER_MEASURED == HET_POWER_MEASURED);
static_assert(DRM_HET_FEATURE_REGISTER == HET_FEATURE_REGISTER);
static_assert(DRM_HET_FEATURE_IN_PLACE == HET_FEATURE_IN_PLACE);

/* The driver's own copy of a message. Each one about a command starts as a release does. */
union het_any_message {
	struct het_message head;
	struct het_msg_hello hello;
	struct het_msg_release release;
	struct het_msg_progress progress;
	struct het_msg_fault fault;
	struct het_msg_power power;
	struct het_msg_energy energy;
	struct {
		struct het_msg_progress progress;
		__le32 error;
	} reply;
};

static_assert(offsetof(union het_any_message, reply.error) ==
	      offsetof(struct het_msg_reply, error));

static const size_t het_least_size[] = {
	[HET_MSG_HELLO] = sizeof(struct het_msg_hello),
	[HET_MSG_REPLY] = HET_REPLY_FIXED_SIZE,
	[HET_MSG_PROGRESS] = sizeof(struct het_msg_progress),
	[HET_MSG_FAULT] = sizeof(struct het_msg_fault),
	[HET_MSG_RELEASE] = sizeof(struct het_msg_release),
	[HET_MSG_POWER] = sizeof(struct het_msg_power),
	[HET_MSG_ENERGY] = sizeof(struct het_msg_energy),
};

static int het_complain(struct het_device *hdev, const char *what, u64 number)
{
	hdev->counters.bad_messages++;
	dev_err_ratelimited(hdev->drm.dev, "%s %llu\n", what, number);
	return -EINVAL;
}

/* The device's text reaches terminals and logs, so it is kept to lines of printable ASCII. */
static char *het_clean_text(char *text)
{
	char *c;

	for (c = text; c && *c; c++) {
		if (*c != '\n' && (!isascii(*c) || !isprint(*c)))
			*c = '?';
	}
	return text;
}

/* Starts a new epoch. @hello is the driver's own copy. */
int het_greet(struct het_device *hdev, struct het_msg_hello *hello)
{
	u64 epoch = le64_to_cpu(hello->head.epoch), features = le64_to_cpu(hello->features);
	struct drm_het_info *info = &hdev->info;

	if (le32_to_cpu(hello->version) != HET_PROTOCOL_VERSION)
		return het_complain(hdev, "a hello of unknown version",
				    le32_to_cpu(hello->version));
	if (!epoch || epoch == hdev->wire_epoch)
		return het_complain(hdev, "a hello with the stale epoch", epoch);

	het_device_lost(hdev, "the device restarted and lost its memory");

	hdev->wire_epoch = epoch;
	info->epoch++;
	info->units = le32_to_cpu(hello->units);
	info->features = features & HET_FEATURES;
	if (hdev->addressing != HET_ADDRESSING_SWIOTLB)
		info->features |= features & HET_REGISTER_FEATURES;
	hdev->takes_segments = features & HET_FEATURE_SEGMENTS;
	info->power = (struct drm_het_power){};
	info->memory_bytes = le64_to_cpu(hello->memory_bytes);
	info->flops = le64_to_cpu(hello->flops);
	memcpy(info->uuid, hello->uuid, sizeof(info->uuid));
	hello->description[sizeof(hello->description) - 1] = '\0';
	strscpy_pad(info->description, het_clean_text(hello->description));
	strreplace(info->description, '\n', '?');

	het_device_set_state(hdev, DRM_HET_STATE_UP);
	complete_all(&hdev->greeted);
	return 0;
}

static void het_on_reply(struct het_job *job, u32 error, const struct het_msg_reply *reply,
			 size_t size)
{
	if (error) {
		size = min(size - HET_REPLY_FIXED_SIZE, sizeof(reply->text) - 1);
		job->reply_text = kmemdup_nul(reply->text, strnlen(reply->text, size), GFP_NOWAIT);
	}
	if (le32_to_cpu(reply->flags) & HET_REPLY_SKIPPED_ACCESS)
		job->result_flags = DRM_HET_RESULT_SKIPPED_ACCESS;
	/* Higher numbers are the kernel's own, and would restart a system call. */
	het_job_land(job, error < ERESTARTSYS ? error : EPROTO, het_clean_text(job->reply_text));
}

static void het_on_power(struct het_device *hdev, const struct het_msg_power *power)
{
	hdev->info.power = (struct drm_het_power){
		.idle_mw = le32_to_cpu(power->idle_mw),
		.busy_mw = max(le32_to_cpu(power->busy_mw), le32_to_cpu(power->idle_mw)),
		.pj_per_byte = le32_to_cpu(power->pj_per_byte),
		.flags = le32_to_cpu(power->flags) & DRM_HET_POWER_MEASURED,
	};
}

/* No device is believed to take more than a megawatt, which is a millijoule a nanosecond. */
static void het_on_energy(struct het_job *job, u64 energy_uj, u64 now)
{
	u64 total = clamp(energy_uj, job->energy_uj, (now - job->issued_ns) * 1000);

	job->queue->ctx->energy_uj += total - job->energy_uj;
	job->hdev->counters.energy_uj += total - job->energy_uj;
	job->energy_uj = total;
}

/* @data is the message's place in the device's memory, of which @msg is a copy. */
static void het_on_message(struct het_device *hdev, union het_any_message *msg, const void *data,
			   u64 now)
{
	u32 kind = le32_to_cpu(msg->head.kind), size = le32_to_cpu(msg->head.size);
	u64 id = le64_to_cpu(msg->release.id);
	struct het_job *job = hdev->in_flight[id % HET_MAX_IN_FLIGHT];

	if (kind >= ARRAY_SIZE(het_least_size))
		return;
	if (size < het_least_size[kind]) {
		het_complain(hdev, "a message that is cut short, of kind", kind);
		return;
	}
	if (kind == HET_MSG_HELLO) {
		het_greet(hdev, &msg->hello);
		return;
	}
	/* The hello has already failed that job. */
	if (le64_to_cpu(msg->head.epoch) != hdev->wire_epoch)
		return;
	if (kind == HET_MSG_POWER) {
		het_on_power(hdev, &msg->power);
		return;
	}
	if (!job || job->id != id) {
		het_complain(hdev, "a message about unknown command", id);
		return;
	}

	if (kind == HET_MSG_REPLY || kind == HET_MSG_PROGRESS)
		het_share_charge(job, min(le64_to_cpu(msg->progress.run_ns), now - job->issued_ns));

	if (kind == HET_MSG_REPLY)
		het_on_reply(job, le32_to_cpu(msg->reply.error), data, size);
	else if (kind == HET_MSG_PROGRESS)
		het_job_progress(job);
	else if (kind == HET_MSG_ENERGY)
		het_on_energy(job, le64_to_cpu(msg->energy.energy_uj), now);
	else if (kind == HET_MSG_RELEASE)
		het_mirror_release(job);
	else if (job->inputs && hdev->dma_dev)
		het_mirror_fault(job, &msg->fault);
	else
		het_complain(hdev, "a fault without a window, in command", id);
}

/**
 * het_receive() - Acts on messages that lie back to back. het_sched_run() must follow.
 * @hdev: The device that sent them.
 * @data: The first.
 * @size: Of them all, which the caller has checked against its buffer.
 *
 * Return: Zero, or -EINVAL if it had to stop at one with an impossible size.
 */
int het_receive(struct het_device *hdev, const void *data, size_t size)
{
	u64 now = ktime_get_ns();
	union het_any_message msg = {};
	size_t claimed;

	lockdep_assert_held(&hdev->lock);

	for (; size; data += claimed, size -= claimed) {
		if (size < sizeof(msg.head))
			return het_complain(hdev, "a message of size", size);

		memcpy(&msg, data, min(size, sizeof(msg)));
		/* Keeps the compiler from reading @data again in place of the copy. */
		barrier();
		claimed = le32_to_cpu(msg.head.size);
		if (claimed < sizeof(msg.head) || claimed > size || claimed % 8)
			return het_complain(hdev, "a message that claims the size", claimed);

		het_on_message(hdev, &msg, data, now);
	}
	return 0;
}
