/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM het

#if !defined(_HET_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _HET_TRACE_H

#include <linux/tracepoint.h>

#include "het_counters.h"
#include "het_queue.h"

/* The arguments are plain data, so that a BPF program needs none of the module's types. */
DECLARE_EVENT_CLASS(het_job_class,
		    TP_PROTO(const struct het_job_record *job),
		    TP_ARGS(job),
		    TP_STRUCT__entry(__field(u32, minor)
				     __field(int, submitter)
				     __field(u64, context)
				     __field(u32, queue)
				     __field(u32, op)
				     __field(u64, seqno)
				     __field(u64, bytes)
				     __field(u64, queued_ns)
				     __field(u64, run_ns)
				     __field(u64, energy_uj)
				     __field(int, error)),
		    TP_fast_assign(__entry->minor = job->minor;
				   __entry->submitter = job->pid;
				   __entry->context = job->context;
				   __entry->queue = job->queue;
				   __entry->op = job->op;
				   __entry->seqno = job->seqno;
				   __entry->bytes = job->bytes;
				   __entry->queued_ns = job->queued_ns;
				   __entry->run_ns = job->run_ns;
				   __entry->energy_uj = job->energy_uj;
				   __entry->error = job->error;),
		    TP_printk("accel%u pid=%d context=%llu queue=%u seqno=%llu op=%u bytes=%llu queued_ns=%llu run_ns=%llu energy_uj=%llu error=%d",
			      __entry->minor, __entry->submitter, __entry->context, __entry->queue,
			      __entry->seqno, __entry->op, __entry->bytes, __entry->queued_ns,
			      __entry->run_ns, __entry->energy_uj, __entry->error));

/* The driver has accepted a job. Exactly one het_job_done follows. */
DEFINE_EVENT(het_job_class, het_job_submit,
	     TP_PROTO(const struct het_job_record *job),
	     TP_ARGS(job));

/* The job has been handed to the device. */
DEFINE_EVENT(het_job_class, het_job_issue,
	     TP_PROTO(const struct het_job_record *job),
	     TP_ARGS(job));

DEFINE_EVENT(het_job_class, het_job_done,
	     TP_PROTO(const struct het_job_record *job),
	     TP_ARGS(job));

/* The driver has mirrored a piece of a client's address space, or has failed to. */
TRACE_EVENT(het_fault,
	    TP_PROTO(u32 minor, int submitter, u64 bytes, bool write, int error),
	    TP_ARGS(minor, submitter, bytes, write, error),
	    TP_STRUCT__entry(__field(u32, minor)
			     __field(int, submitter)
			     __field(u64, bytes)
			     __field(bool, write)
			     __field(int, error)),
	    TP_fast_assign(__entry->minor = minor;
			   __entry->submitter = submitter;
			   __entry->bytes = bytes;
			   __entry->write = write;
			   __entry->error = error;),
	    TP_printk("accel%u pid=%d bytes=%llu write=%d error=%d", __entry->minor,
		      __entry->submitter, __entry->bytes, __entry->write, __entry->error));

DECLARE_EVENT_CLASS(het_device_class,
		    TP_PROTO(u32 minor),
		    TP_ARGS(minor),
		    TP_STRUCT__entry(__field(u32, minor)),
		    TP_fast_assign(__entry->minor = minor;),
		    TP_printk("accel%u", __entry->minor));

DEFINE_EVENT(het_device_class, het_irq,
	     TP_PROTO(u32 minor),
	     TP_ARGS(minor));

DEFINE_EVENT(het_device_class, het_reset,
	     TP_PROTO(u32 minor),
	     TP_ARGS(minor));

#endif

#ifndef het_trace_job
static inline struct het_job_record *het_job_record(const struct het_job *job,
						    struct het_job_record *record)
{
	*record = (struct het_job_record){
		.minor = job->hdev->minor,
		.pid = job->pid,
		.op = job->direction ?: job->op,
		.error = job->error,
		.context = job->queue->ctx->id,
		.queue = job->queue->id,
		.seqno = job->seqno,
		.bytes = job->bytes,
		.submitted_ns = job->submitted_ns,
		.queued_ns = max(job->issued_ns, job->submitted_ns) - job->submitted_ns,
		.run_ns = job->run_ns,
		.energy_uj = job->energy_uj,
	};
	return record;
}

#define het_trace_job(event, job) do {							\
	if (trace_het_job_##event##_enabled())						\
		trace_het_job_##event(het_job_record(job, &(struct het_job_record){}));	\
} while (0)
#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE het_trace
#include <trace/define_trace.h>
