// SPDX-License-Identifier: GPL-2.0
/* Checks a client's job and builds its command. No byte of the client's is passed on unread. */

#include <linux/nospec.h>
#include <linux/overflow.h>
#include <linux/uaccess.h>

#include <drm/drm_file.h>

#include "het_gem.h"
#include "het_job.h"

/* The DMA layer never hands out the first page of an IOMMU domain. */
#define HET_UNMAPPED_ADDRESS	0

#define HET_ARGS_OFFSET		(sizeof(struct het_command) + sizeof(struct het_cmd_launch))

static_assert(HET_ARGS_OFFSET + DRM_HET_MAX_ARGS * sizeof(struct het_cmd_arg) <=
	      HET_MAX_COMMAND_SIZE);

/* Makes a job whose command has @body_size zeroed bytes after its start. NULL without memory. */
struct het_job *het_job_create(struct het_device *hdev, u32 op, size_t body_size)
{
	struct het_job *job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);

	if (!job)
		return NULL;

	job->cmd_size = sizeof(*job->cmd) + body_size;
	job->cmd = kzalloc(job->cmd_size, GFP_KERNEL_ACCOUNT);
	if (!job->cmd) {
		kfree(job);
		return NULL;
	}

	kref_init(&job->ref);
	init_completion(&job->done);
	INIT_LIST_HEAD(&job->link);
	job->hdev = hdev;
	job->op = op;
	job->cmd->op = cpu_to_le32(op);
	return job;
}

/* Leaves only the result. Ended jobs thus hold no others, which bounds the recursion. */
void het_job_drop_inputs(struct het_job *job)
{
	while (job->wait_count)
		het_job_put(job->waits[--job->wait_count].job);
	kfree(job->waits);
	job->waits = NULL;

	if (job->bo)
		drm_gem_object_put(&job->bo->shmem.base);
	job->bo = NULL;

	kfree(job->cmd);
	job->cmd = NULL;
}

static void het_job_release(struct kref *ref)
{
	struct het_job *job = container_of(ref, struct het_job, ref);

	het_job_drop_inputs(job);
	kfree_const(job->text);
	kfree(job);
}

void het_job_put(struct het_job *job)
{
	if (job)
		kref_put(&job->ref, het_job_release);
}

/* No struct has grown yet, so a stride below today's size is that of no version. */
static int het_array_read(void *dst, size_t size, const struct drm_het_array *array, u32 index)
{
	u64 address;

	if (array->stride < size)
		return -EINVAL;
	if (array->stride > PAGE_SIZE)
		return -E2BIG;
	if (check_add_overflow(array->pointer, (u64)index * array->stride, &address))
		return -EFAULT;

	return copy_struct_from_user(dst, size, u64_to_user_ptr(address), array->stride);
}

static void *het_job_body(struct het_job *job)
{
	return job->cmd + 1;
}

static void het_encode_rect(struct het_cmd_rect *dst, const struct drm_het_rect *rect)
{
	dst->row = cpu_to_le64(rect->row);
	dst->col = cpu_to_le64(rect->col);
	dst->rows = cpu_to_le64(rect->rows);
	dst->cols = cpu_to_le64(rect->cols);
}

static int het_encode_alloc(struct het_job *job, const struct drm_het_alloc *alloc)
{
	struct het_cmd_alloc *cmd = het_job_body(job);
	u64 bytes;

	if (alloc->type > DRM_HET_TYPE_F64 || !alloc->element_size)
		return -EINVAL;
	if (check_mul_overflow(alloc->rows, alloc->cols, &bytes) ||
	    check_mul_overflow(bytes, alloc->element_size, &bytes))
		return -EOVERFLOW;

	cmd->memory = cpu_to_le64(alloc->memory);
	cmd->type = cpu_to_le32(alloc->type);
	cmd->element_size = cpu_to_le32(alloc->element_size);
	cmd->rows = cpu_to_le64(alloc->rows);
	cmd->cols = cpu_to_le64(alloc->cols);
	return 0;
}

static int het_encode_copy(struct het_job *job, const struct drm_het_copy *copy,
			   struct drm_file *file)
{
	struct het_cmd_copy *cmd = het_job_body(job);
	const struct drm_het_rect *rect = &copy->rect;
	struct drm_gem_object *obj;
	u64 row_bytes, end;

	if (!rect->rows || !rect->cols || !copy->element_size)
		return -EINVAL;
	if (check_mul_overflow(rect->cols, copy->element_size, &row_bytes) ||
	    check_mul_overflow(rect->rows - 1, copy->pitch, &end) ||
	    check_add_overflow(end, row_bytes, &end) ||
	    check_add_overflow(end, copy->offset, &end))
		return -EOVERFLOW;
	if (copy->pitch < row_bytes)
		return -EINVAL;

	obj = drm_gem_object_lookup(file, copy->handle);
	if (!obj)
		return -ENOENT;
	job->bo = to_het_bo(obj);

	if (end > obj->size)
		return -ERANGE;
	if (job->op == HET_OP_DOWNLOAD && job->bo->dir == DMA_TO_DEVICE &&
	    !READ_ONCE(job->hdev->fault_read_only))
		return -EACCES;

	job->bytes = rect->rows * row_bytes;
	cmd->memory = cpu_to_le64(copy->memory);
	het_encode_rect(&cmd->rect, rect);
	cmd->address = cpu_to_le64(READ_ONCE(job->hdev->fault_unmapped) ?
				   HET_UNMAPPED_ADDRESS : job->bo->address + copy->offset);
	cmd->pitch = cpu_to_le64(copy->pitch);
	cmd->element_size = cpu_to_le32(copy->element_size);
	return 0;
}

static int het_encode_arg(struct het_cmd_arg *cmd, const struct drm_het_arg *arg)
{
	switch (arg->kind) {
	case DRM_HET_ARG_SCALAR:
		if (arg->type == DRM_HET_TYPE_OPAQUE || arg->type > DRM_HET_TYPE_F64 ||
		    memchr_inv(&arg->view, 0, sizeof(arg->view)))
			return -EINVAL;
		cmd->kind = cpu_to_le32(HET_CMD_ARG_SCALAR);
		cmd->type = cpu_to_le32(arg->type);
		break;
	case DRM_HET_ARG_MEMORY:
		if (arg->type)
			return -EINVAL;
		cmd->kind = cpu_to_le32(HET_CMD_ARG_MEMORY);
		het_encode_rect(&cmd->view, &arg->view);
		break;
	case DRM_HET_ARG_POINTER:
		return -EOPNOTSUPP;
	default:
		return -EINVAL;
	}

	cmd->value = cpu_to_le64(arg->value);
	return 0;
}

static int het_encode_launch(struct het_job *job, const struct drm_het_launch *launch)
{
	struct het_cmd_launch *cmd = het_job_body(job);
	struct het_cmd_arg *args = (void *)job->cmd + HET_ARGS_OFFSET;
	struct drm_het_arg arg;
	int err;
	u32 i;

	if (strnlen(launch->kernel, sizeof(launch->kernel)) == sizeof(launch->kernel))
		return -ENAMETOOLONG;
	strscpy_pad(cmd->kernel, launch->kernel);

	for (i = 0; i < ARRAY_SIZE(cmd->begin); i++) {
		cmd->begin[i] = cpu_to_le64(launch->begin[i]);
		cmd->end[i] = cpu_to_le64(launch->end[i]);
	}
	cmd->args_offset = cpu_to_le32(HET_ARGS_OFFSET);
	cmd->arg_count = cpu_to_le32(launch->args.count);

	for (i = 0; i < launch->args.count; i++) {
		err = het_array_read(&arg, sizeof(arg), &launch->args, i);
		if (!err)
			err = het_encode_arg(&args[i], &arg);
		if (err)
			return err;
	}
	return 0;
}

static int het_read_waits(struct het_job *job, const struct drm_het_array *waits)
{
	int err;
	u32 i;

	if (waits->count > DRM_HET_MAX_WAITS)
		return -E2BIG;

	job->waits = kcalloc(waits->count, sizeof(*job->waits), GFP_KERNEL_ACCOUNT);
	if (!job->waits)
		return -ENOMEM;
	job->wait_count = waits->count;

	for (i = 0; i < waits->count; i++) {
		err = het_array_read(&job->waits[i].point, sizeof(struct drm_het_point), waits, i);
		if (err)
			return err;
	}
	return 0;
}

union het_params {
	struct drm_het_alloc alloc;
	struct drm_het_free free;
	struct drm_het_copy copy;
	struct drm_het_launch launch;
};

#define HET_LAYOUT(op, name) { op, sizeof(struct drm_het_##name), sizeof(struct het_cmd_##name) }

static const struct het_op_layout {
	u32 op;
	u32 params_size;
	u32 body_size;
} het_ops[] = {
	[DRM_HET_OP_NOP] = { HET_OP_NOP },
	[DRM_HET_OP_UPLOAD] = HET_LAYOUT(HET_OP_UPLOAD, copy),
	[DRM_HET_OP_DOWNLOAD] = HET_LAYOUT(HET_OP_DOWNLOAD, copy),
	[DRM_HET_OP_LAUNCH] = HET_LAYOUT(HET_OP_LAUNCH, launch),
	[DRM_HET_OP_ALLOC] = HET_LAYOUT(HET_OP_ALLOC, alloc),
	[DRM_HET_OP_FREE] = HET_LAYOUT(HET_OP_FREE, free),
};

static int het_encode(struct het_job *job, const union het_params *params, struct drm_file *file)
{
	struct het_cmd_free *free = het_job_body(job);

	switch (job->op) {
	case HET_OP_UPLOAD:
	case HET_OP_DOWNLOAD:
		return het_encode_copy(job, &params->copy, file);
	case HET_OP_LAUNCH:
		return het_encode_launch(job, &params->launch);
	case HET_OP_ALLOC:
		return het_encode_alloc(job, &params->alloc);
	case HET_OP_FREE:
		free->memory = cpu_to_le64(params->free.memory);
		return 0;
	default:
		return 0;
	}
}

/* Makes a job of element @index of @jobs. Its waits are read, but not yet checked. */
struct het_job *het_job_from_user(struct drm_file *file, const struct drm_het_array *jobs,
				  u32 index)
{
	const struct het_op_layout *layout;
	union het_params params;
	struct drm_het_job desc;
	struct het_job *job;
	size_t body_size;
	int err;

	err = het_array_read(&desc, sizeof(desc), jobs, index);
	if (err)
		return ERR_PTR(err);
	if (desc.flags || desc.op >= ARRAY_SIZE(het_ops))
		return ERR_PTR(-EINVAL);

	layout = &het_ops[array_index_nospec(desc.op, ARRAY_SIZE(het_ops))];
	if (desc.params.count != (layout->params_size ? 1 : 0))
		return ERR_PTR(-EINVAL);
	if (desc.params.count) {
		err = het_array_read(&params, layout->params_size, &desc.params, 0);
		if (err)
			return ERR_PTR(err);
	}

	body_size = layout->body_size;
	if (layout->op == HET_OP_LAUNCH) {
		if (params.launch.args.count > DRM_HET_MAX_ARGS)
			return ERR_PTR(-E2BIG);
		body_size += params.launch.args.count * sizeof(struct het_cmd_arg);
	}

	job = het_job_create(to_het_device(file->minor->dev), layout->op, body_size);
	if (!job)
		return ERR_PTR(-ENOMEM);

	err = het_encode(job, &params, file);
	if (!err)
		err = het_read_waits(job, &desc.waits);
	if (err) {
		het_job_put(job);
		return ERR_PTR(err);
	}
	return job;
}
