/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What follows het_device.h's &struct het_command, for each operation. */
#ifndef _HET_DEVICE_CMD_H
#define _HET_DEVICE_CMD_H

#include <linux/types.h>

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
 * struct het_cmd_register - Makes a memory whose elements are in the driver's pages.
 * @alloc: Its number and shape.
 * @offset: Bytes from the start of window 0 to the first element.
 * @size: Of that window.
 */
struct het_cmd_register {
	struct het_cmd_alloc alloc;
	__le64 offset;
	__le64 size;
};

/**
 * struct het_cmd_blit - Copies a rectangle from one memory to another.
 * @from: The source's number.
 * @to: The target's.
 * @rect: What to copy, in the source.
 * @to_row: Where it starts in the target.
 * @to_col: Likewise.
 */
struct het_cmd_blit {
	__le64 from;
	__le64 to;
	struct het_cmd_rect rect;
	__le64 to_row;
	__le64 to_col;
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
 * @address: The DMA address of window 0, which starts with the rectangle's first element.
 * @pitch: Bytes from one row to the next in the window.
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
 * @HET_CMD_ARG_POINTER: The client's address, which only tells whether two arguments overlap; or
 *	zero. The matrix is in the argument's window, from its start.
 * @HET_CMD_ARG_LOCAL: How many bytes of scratch memory each work-group gets.
 * @HET_CMD_ARG_DATA: Bytes from the start of the command to a scalar of any size.
 */
enum het_cmd_arg_kind {
	HET_CMD_ARG_SCALAR,
	HET_CMD_ARG_MEMORY,
	HET_CMD_ARG_POINTER,
	HET_CMD_ARG_LOCAL,
	HET_CMD_ARG_DATA,
};

/* Read the window before the kernel runs. Otherwise the kernel starts from zeros. */
#define HET_ACCESS_READ		0x1U
/* Write the matrix back afterwards. */
#define HET_ACCESS_WRITE	0x2U

/**
 * struct het_cmd_arg - One argument of a launch.
 * @kind: An &enum het_cmd_arg_kind.
 * @type: The &enum drm_het_type of a scalar, or of a pointer's elements.
 * @value: As @kind says.
 * @view: The part of a memory that the kernel sees, as the client gave it. For a pointer, the
 *	matrix's rows and columns; an empty one has no window.
 * @access: HET_ACCESS_*. For a memory, zero means both.
 * @element_size: In bytes: of a pointer's elements, or of data.
 * @pitch: Bytes from one of a pointer's rows to the next in its window.
 */
struct het_cmd_arg {
	__le32 kind;
	__le32 type;
	__le64 value;
	struct het_cmd_rect view;
	__le32 access;
	__le32 element_size;
	__le64 pitch;
};

/**
 * struct het_cmd_launch - Runs a kernel, in slices of a few milliseconds where it can.
 * @kernel: A built-in's name, padded with zeros.
 * @begin: The first work-item to run.
 * @end: One past the last. All zero: the whole range.
 * @args_offset: Bytes from the start of the command to the first &struct het_cmd_arg.
 * @arg_count: How many there are.
 * @program: The number of a program, or zero for a built-in.
 * @range: Work-items in each dimension.
 * @group: Work-items in a work-group. All zero: the device chooses.
 * @dims: Of @range. Zero: one work-item, or for a built-in what its shapes give.
 * @pad: Zero.
 */
struct het_cmd_launch {
	char kernel[32];
	__le64 begin[3];
	__le64 end[3];
	__le32 args_offset;
	__le32 arg_count;
	__le64 program;
	__le64 range[3];
	__le64 group[3];
	__le32 dims;
	__le32 pad;
};

/**
 * struct het_cmd_load - Makes a program of the source in window 0.
 * @program: The number that the context will call it by.
 * @entry: The kernel's name, padded with zeros.
 * @language: An &enum drm_het_language.
 * @pad: Zero.
 * @address: The window's DMA address.
 * @size: Its size.
 * @group: The work-group to compile for. All zero: the device chooses.
 */
struct het_cmd_load {
	__le64 program;
	char entry[128];
	__le32 language;
	__le32 pad;
	__le64 address;
	__le64 size;
	__le64 group[3];
};

/**
 * struct het_cmd_unload - Frees a program.
 * @program: Its number.
 */
struct het_cmd_unload {
	__le64 program;
};

/**
 * struct het_cmd_segment - Bytes that lie together in the device's address space.
 * @address: The DMA address of the first.
 * @size: How many.
 */
struct het_cmd_segment {
	__le64 address;
	__le64 size;
};

/*
 * The piece is a bounce buffer that will be written. The driver copies it to the window at the
 * command's next fault, so the device must send one, for no bytes if need be, and await the answer.
 */
#define HET_MAP_BOUNCED		0x1U

/**
 * struct het_cmd_map - Lends the device a piece of a window, for one copy and nothing else: the
 * owner's munmap() and the kernel's paging wait until it is released.
 * @address: The DMA address of the first byte that the fault asked for.
 * @size: How many bytes from there: at least one, and maybe fewer than were asked for.
 * @error: If not zero, nothing is mapped, and the command should fail with this errno.
 * @more: How many of &struct het_cmd_segment follow, with the bytes after the first @size.
 * @flags: HET_MAP_*.
 */
struct het_cmd_map {
	__le64 address;
	__le64 size;
	__le32 error;
	__le16 more;
	__le16 flags;
};

#endif
