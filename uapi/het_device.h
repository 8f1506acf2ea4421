/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The protocol between het.ko and a device. The driver sends commands and the device sends
 * messages. Neither trusts the other. Numbers and fields are only ever appended.
 *
 * A *window* is a run of bytes on the driver's side that one command may read or write until its
 * reply. A copy and a load have window 0, and a launch has window N if argument N is a pointer. The
 * device reaches one in one of three ways:
 *
 * - On PCI, at the DMA address in the command, if HET_COMMAND_FAULTS is clear.
 * - On PCI, piece by piece, if it is set: HET_MSG_FAULT, HET_OP_MAP, copy, HET_MSG_RELEASE.
 * - On the local transport, where it is always set, with het_control.h's HET_CONTROL_COPY.
 *
 * Window 0 of a HET_OP_REGISTER is the memory's whole pages, and the device keeps it past the
 * reply, until it has freed the memory. On PCI its addresses come in answer to faults, and stay
 * valid when they are released. A local server maps it with HET_CONTROL_PAGES.
 */
#ifndef _HET_DEVICE_H
#define _HET_DEVICE_H

#include "het_device_cmd.h"

#define HET_PROTOCOL_VERSION	1

#define HET_MAX_COMMAND_SIZE	8192
#define HET_MAX_MESSAGE_SIZE	2048
/* Commands that the driver may have sent and not yet had a reply to. */
#define HET_MAX_IN_FLIGHT	256
/* The most that one HET_OP_MAP maps, except for a HET_OP_REGISTER. */
#define HET_MAX_MAP_SIZE	(4U << 20)

/* The device understands HET_COMMAND_FAULTS and pointer arguments. */
#define HET_FEATURE_POINTERS	0x1U
/* It obeys HET_OP_HOLD, HET_OP_RESUME and HET_OP_CANCEL, and sends HET_MSG_PROGRESS. */
#define HET_FEATURE_PREEMPT	0x2U
/* It loads programs in these languages. */
#define HET_FEATURE_OPENCL_C	0x4U
#define HET_FEATURE_CUDA	0x8U
#define HET_FEATURE_FLOAT64	0x10U
/* It takes HET_OP_REGISTER and HET_OP_BLIT. */
#define HET_FEATURE_REGISTER	0x20U
/* Its built-ins compute on registered memories. */
#define HET_FEATURE_IN_PLACE	0x40U
/* It understands &het_cmd_map.more and &het_cmd_map.flags. */
#define HET_FEATURE_SEGMENTS	0x80U

/*
 * On PCI: a virtio block device of this class, with a virtqueue for each direction. A buffer holds
 * one or more whole commands or messages, back to back, in at most HET_MAX_COMMAND_SIZE or
 * HET_MAX_MESSAGE_SIZE bytes. The device gives a buffer of commands back as soon as it has read it.
 * It interrupts only if the message queue's VRING_AVAIL_F_NO_INTERRUPT is clear, and may put that
 * off for a millisecond while it has more commands to run.
 */
#define HET_PCI_CLASS		0x1200
#define HET_PCI_MAGIC		0x6c65636361746568ULL /* "hetaccel" */
#define HET_PCI_BLOCK_SIZE	3

enum het_pci_queue {
	HET_PCI_COMMANDS,
	HET_PCI_MESSAGES,
	HET_PCI_QUEUES,
};

/**
 * struct het_pci_config - Configuration space, laid over that of a block device.
 * @magic: HET_PCI_MAGIC, in place of the capacity.
 * @pad: Zero.
 * @block_size: HET_PCI_BLOCK_SIZE, which makes a disk driver refuse the device.
 */
struct het_pci_config {
	__le64 magic;
	__le32 pad[3];
	__le32 block_size;
};

/**
 * enum het_op - What a command does, and what follows its &struct het_command.
 * @HET_OP_NOP: Nothing.
 * @HET_OP_UPLOAD: &struct het_cmd_copy, to the device.
 * @HET_OP_DOWNLOAD: &struct het_cmd_copy, from the device.
 * @HET_OP_LAUNCH: &struct het_cmd_launch.
 * @HET_OP_ALLOC: &struct het_cmd_alloc.
 * @HET_OP_FREE: &struct het_cmd_free. The reply says that a registered memory's pages are unused.
 * @HET_OP_CLOSE: Frees all that the context holds, after its earlier commands on every queue.
 * @HET_OP_LOAD: &struct het_cmd_load.
 * @HET_OP_UNLOAD: &struct het_cmd_unload.
 * @HET_OP_MAP: A notice, with &struct het_cmd_map: answers the fault of the command with this id.
 * @HET_OP_CANCEL: A notice: end the command with this id as soon as can be, started or not, held or
 *	not. Its reply follows, with ECANCELED unless it finished. Without one, or progress,
 *	the device is reset.
 * @HET_OP_HOLD: A notice: start no further slice of a launch of this context and queue. The hold
 *	ends with HET_OP_RESUME, or once the device has no command of that queue.
 * @HET_OP_RESUME: A notice: ends a hold.
 * @HET_OP_REGISTER: &struct het_cmd_register. If it fails, the device has let go of the pages.
 * @HET_OP_BLIT: &struct het_cmd_blit.
 *
 * A notice takes effect at once, gets no reply and doesn't count as in flight. One about a command
 * or a queue that the device doesn't have, or of another epoch, is ignored.
 */
enum het_op {
	HET_OP_NOP,
	HET_OP_UPLOAD,
	HET_OP_DOWNLOAD,
	HET_OP_LAUNCH,
	HET_OP_ALLOC,
	HET_OP_FREE,
	HET_OP_CLOSE,
	HET_OP_LOAD,
	HET_OP_UNLOAD,
	HET_OP_MAP,
	HET_OP_CANCEL,
	HET_OP_HOLD,
	HET_OP_RESUME,
	HET_OP_REGISTER,
	HET_OP_BLIT,
};

/* The command's windows have no DMA address. */
#define HET_COMMAND_FAULTS	0x1U
/* A free that must fail with ENOENT unless the memory is a registered one. */
#define HET_COMMAND_REGISTERED	0x2U

/**
 * struct het_command - The start of every command. Each but a notice gets exactly one reply.
 * @epoch: From the device's latest hello. With any other, it fails with ESTALE and isn't run.
 * @id: Repeated in the reply. Never used twice.
 * @context: Whose memory the command names. Never used again once closed.
 * @queue: Commands with the same context and queue run one by one, in order.
 * @op: An &enum het_op.
 * @size: Of the whole command, a multiple of 8.
 * @flags: HET_COMMAND_*.
 * @user: Equal for the open contexts of one user. Zero: unknown.
 */
struct het_command {
	__le64 epoch;
	__le64 id;
	__le64 context;
	__le32 queue;
	__le32 op;
	__le32 size;
	__le16 flags;
	__le16 user;
};

/**
 * enum het_message_kind - What a message is. The driver skips kinds that it doesn't know.
 * @HET_MSG_HELLO: &struct het_msg_hello.
 * @HET_MSG_REPLY: &struct het_msg_reply.
 * @HET_MSG_PROGRESS: &struct het_msg_progress.
 * @HET_MSG_FAULT: &struct het_msg_fault.
 * @HET_MSG_RELEASE: &struct het_msg_release.
 * @HET_MSG_POWER: &struct het_msg_power.
 * @HET_MSG_ENERGY: &struct het_msg_energy.
 */
enum het_message_kind {
	HET_MSG_HELLO,
	HET_MSG_REPLY,
	HET_MSG_PROGRESS,
	HET_MSG_FAULT,
	HET_MSG_RELEASE,
	HET_MSG_POWER,
	HET_MSG_ENERGY,
};

/**
 * struct het_message - The start of every message.
 * @epoch: In a hello, a new number that isn't zero. Otherwise the command's.
 * @kind: An &enum het_message_kind.
 * @size: Of the whole message, a multiple of 8.
 */
struct het_message {
	__le64 epoch;
	__le32 kind;
	__le32 size;
};

/**
 * struct het_msg_hello - The device has started, holds no memory, and will never again act on a
 * command of an earlier epoch.
 * @head: The start of the message.
 * @version: HET_PROTOCOL_VERSION.
 * @units: Cores or multiprocessors.
 * @features: HET_FEATURE_*.
 * @memory_bytes: What all contexts together may allocate.
 * @flops: About how many float32 operations it does a second.
 * @uuid: Equal for two devices that are one processor.
 * @description: Text, padded with zeros.
 */
struct het_msg_hello {
	struct het_message head;
	__le32 version;
	__le32 units;
	__le64 features;
	__le64 memory_bytes;
	__le64 flops;
	__u8 uuid[16];
	char description[96];
};

/* The launch has skipped an access outside its buffers, as its kernel asked. */
#define HET_REPLY_SKIPPED_ACCESS	1U

/**
 * struct het_msg_reply - A command is over, and the device will never touch its windows again.
 * @head: The start of the message.
 * @id: The command's.
 * @run_ns: The device time that it took in all, without waits and holds.
 * @error: Zero, or a positive errno.
 * @flags: HET_REPLY_ flags. The driver ignores those that it doesn't know.
 * @text: Why it failed, padded with zeros. The message may end before or inside it.
 */
struct het_msg_reply {
	struct het_message head;
	__le64 id;
	__le64 run_ns;
	__le32 error;
	__le32 flags;
	char text[1024];
};

/**
 * struct het_msg_progress - A command is getting on. The driver shares out device time by these, so
 * a launch sends one after a slice whenever 5 ms or so have passed since its last.
 * @head: The start of the message.
 * @id: The command's.
 * @run_ns: The device time that it has taken so far.
 */
struct het_msg_progress {
	struct het_message head;
	__le64 id;
	__le64 run_ns;
};

/**
 * struct het_msg_fault - Asks for a piece of a window, on PCI. One HET_OP_MAP answers, unless the
 * command's reply comes first. A command has one piece at a time: this releases the one before.
 * @head: The start of the message.
 * @id: The command's.
 * @window: Which of its windows.
 * @access: HET_ACCESS_READ or HET_ACCESS_WRITE.
 * @offset: Bytes from the start of the window.
 * @size: How many, all inside the window. Zero asks for no piece; see HET_MAP_BOUNCED.
 */
struct het_msg_fault {
	struct het_message head;
	__le64 id;
	__le32 window;
	__le32 access;
	__le64 offset;
	__le64 size;
};

/**
 * struct het_msg_release - The device is done with a command's piece. The reply says so too.
 * @head: The start of the message.
 * @id: The command's.
 */
struct het_msg_release {
	struct het_message head;
	__le64 id;
};

/* The figures were fitted to an energy counter. */
#define HET_POWER_MEASURED	0x1U

/**
 * struct het_msg_power - The device's energy model, after the hello and whenever it changes.
 * @head: The start of the message.
 * @idle_mw: As in &struct drm_het_power.
 * @busy_mw: Likewise.
 * @pj_per_byte: Likewise.
 * @flags: HET_POWER_*.
 */
struct het_msg_power {
	struct het_message head;
	__le32 idle_mw;
	__le32 busy_mw;
	__le32 pj_per_byte;
	__le32 flags;
};

/**
 * struct het_msg_energy - What a command has added to the device's idle energy, before its reply.
 * @head: The start of the message.
 * @id: The command's.
 * @energy_uj: In all.
 */
struct het_msg_energy {
	struct het_message head;
	__le64 id;
	__le64 energy_uj;
};

#endif
