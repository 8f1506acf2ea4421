/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The protocol between het.ko and a device. The driver sends commands and the device sends
 * messages. Neither trusts the other. Numbers and fields are only ever appended.
 */
#ifndef _HET_DEVICE_H
#define _HET_DEVICE_H

#include <linux/types.h>

#define HET_PROTOCOL_VERSION	1

#define HET_MAX_COMMAND_SIZE	4096
#define HET_MAX_MESSAGE_SIZE	512
/* Commands that the driver may have sent and not yet had a reply to. */
#define HET_MAX_IN_FLIGHT	64

/* On PCI: a virtio block device of this class, with a virtqueue for each direction. */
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
 * @HET_OP_FREE: &struct het_cmd_free.
 * @HET_OP_CLOSE: Frees all that the context holds, after its earlier commands on every queue.
 */
enum het_op {
	HET_OP_NOP,
	HET_OP_UPLOAD,
	HET_OP_DOWNLOAD,
	HET_OP_LAUNCH,
	HET_OP_ALLOC,
	HET_OP_FREE,
	HET_OP_CLOSE,
};

/**
 * struct het_command - The start of every command. Each gets exactly one reply.
 * @epoch: From the device's latest hello. With any other, it fails with ESTALE and isn't run.
 * @id: Repeated in the reply. Never used twice.
 * @context: Whose memory the command names. Never used again once closed.
 * @queue: Commands with the same context and queue run one by one, in order.
 * @op: An &enum het_op.
 */
struct het_command {
	__le64 epoch;
	__le64 id;
	__le64 context;
	__le32 queue;
	__le32 op;
};

/**
 * struct het_cmd_rect - Elements of a memory.
 * @row: The first row.
 * @col: The first column.
 * @rows: How many rows.
 * @cols: How many columns.
 */
struct het_cmd_rect {
	__le64 row;
	__le64 col;
	__le64 rows;
	__le64 cols;
};

/**
 * struct het_cmd_alloc - Makes a memory: a dense row-major matrix on the device, all zero.
 * @memory: The number that the context will call it by.
 * @type: An &enum drm_het_type.
 * @element_size: In bytes.
 * @rows: How many rows.
 * @cols: How many columns.
 */
struct het_cmd_alloc {
	__le64 memory;
	__le32 type;
	__le32 element_size;
	__le64 rows;
	__le64 cols;
};

/**
 * struct het_cmd_free - Frees a memory.
 * @memory: Its number.
 */
struct het_cmd_free {
	__le64 memory;
};

/**
 * struct het_cmd_copy - Copies a rectangle between a memory and the driver's side.
 * @memory: Its number.
 * @rect: What to copy.
 * @address: The DMA address of the rectangle's first element.
 * @pitch: Bytes from one row to the next at @address.
 * @element_size: The memory's. The driver has checked its own bounds by it.
 * @pad: Zero.
 */
struct het_cmd_copy {
	__le64 memory;
	struct het_cmd_rect rect;
	__le64 address;
	__le64 pitch;
	__le32 element_size;
	__le32 pad;
};

/**
 * enum het_cmd_arg_kind - What an argument's value is.
 * @HET_CMD_ARG_SCALAR: The scalar's bits.
 * @HET_CMD_ARG_MEMORY: The number of a memory.
 */
enum het_cmd_arg_kind {
	HET_CMD_ARG_SCALAR,
	HET_CMD_ARG_MEMORY,
};

/**
 * struct het_cmd_arg - One argument of a launch.
 * @kind: An &enum het_cmd_arg_kind.
 * @type: A scalar's &enum drm_het_type.
 * @value: As @kind says.
 * @view: The part of a memory that the kernel sees. An empty one need not lie inside.
 */
struct het_cmd_arg {
	__le32 kind;
	__le32 type;
	__le64 value;
	struct het_cmd_rect view;
};

/**
 * struct het_cmd_launch - Runs a built-in kernel.
 * @kernel: Its name, padded with zeros.
 * @begin: The first work-item to run.
 * @end: One past the last. All zero: the whole range.
 * @args_offset: Bytes from the start of the command to the first &struct het_cmd_arg.
 * @arg_count: How many there are.
 */
struct het_cmd_launch {
	char kernel[32];
	__le64 begin[3];
	__le64 end[3];
	__le32 args_offset;
	__le32 arg_count;
};

/**
 * enum het_message_kind - What a message is. The driver skips kinds that it doesn't know.
 * @HET_MSG_HELLO: &struct het_msg_hello.
 * @HET_MSG_REPLY: &struct het_msg_reply.
 */
enum het_message_kind {
	HET_MSG_HELLO,
	HET_MSG_REPLY,
};

/**
 * struct het_message - The start of every message.
 * @epoch: In a hello, a new number that isn't zero. In a reply, the command's.
 * @kind: An &enum het_message_kind.
 * @pad: Zero.
 */
struct het_message {
	__le64 epoch;
	__le32 kind;
	__le32 pad;
};

/**
 * struct het_msg_hello - The device has started, holds no memory, and will never again act on a
 * command of an earlier epoch.
 * @head: The start of the message.
 * @version: HET_PROTOCOL_VERSION.
 * @units: Cores or multiprocessors.
 * @features: Zero: bits for what later devices can do.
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

/**
 * struct het_msg_reply - A command is over, and the device has given back its buffer.
 * @head: The start of the message.
 * @id: The command's.
 * @run_ns: How long it ran.
 * @error: Zero, or a positive errno.
 * @pad: Zero.
 * @text: Why it failed, padded with zeros.
 */
struct het_msg_reply {
	struct het_message head;
	__le64 id;
	__le64 run_ns;
	__le32 error;
	__le32 pad;
	char text[256];
};

#endif
