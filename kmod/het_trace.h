/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM het

#if !defined(_HET_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _HET_TRACE_H

#include <linux/tracepoint.h>

#include "het_drv.h"
#include "het_job.h"

DECLARE_EVENT_CLASS(het_job_class,
		    TP_PROTO(const struct het_job *job),
		    TP_ARGS(job),
		    TP_STRUCT__entry(__field(u32, minor)
				     __field(u32, op)
				     __field(u64, context)
				     __field(u64, id)
				     __field(u64, bytes)
				     __field(u64, run_ns)
				     __field(int, error)),
		    TP_fast_assign(__entry->minor = job->hdev->minor;
				   __entry->op = job->op;
				   __entry->context = le64_to_cpu(job->cmd->context);
				   __entry->id = le64_to_cpu(job->cmd->id);
				   __entry->bytes = job->bytes;
				   __entry->run_ns = job->run_ns;
				   __entry->error = job->error;),
		    TP_printk("accel%u context=%llu id=%llu op=%u bytes=%llu run_ns=%llu error=%d",
			      __entry->minor, __entry->context, __entry->id, __entry->op,
			      __entry->bytes, __entry->run_ns, __entry->error));

/* The driver has accepted a job. Exactly one het_job_done follows. */
DEFINE_EVENT(het_job_class, het_job_submit,
	     TP_PROTO(const struct het_job *job),
	     TP_ARGS(job));

/* The job has been handed to the device. */
DEFINE_EVENT(het_job_class, het_job_issue,
	     TP_PROTO(const struct het_job *job),
	     TP_ARGS(job));

DEFINE_EVENT(het_job_class, het_job_done,
	     TP_PROTO(const struct het_job *job),
	     TP_ARGS(job));

TRACE_EVENT(het_irq,
	    TP_PROTO(const struct het_device *hdev),
	    TP_ARGS(hdev),
	    TP_STRUCT__entry(__field(u32, minor)),
	    TP_fast_assign(__entry->minor = hdev->minor;),
	    TP_printk("accel%u", __entry->minor));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE het_trace
#include <trace/define_trace.h>
