// SPDX-License-Identifier: GPL-2.0
/* A local server's mapping of a registered memory, which the driver can take away. */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>

#include "het_register.h"

#define HET_FAULT_AROUND_PAGES	512

static vm_fault_t het_registration_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct het_registration *reg = vma->vm_file->private_data;
	unsigned long count = min((vma->vm_end - vmf->address) >> PAGE_SHIFT,
				  (unsigned long)HET_FAULT_AROUND_PAGES);
	vm_fault_t result = VM_FAULT_NOPAGE;

	guard(mutex)(&reg->lock);
	for (unsigned long i = 0; i < count && result == VM_FAULT_NOPAGE; i++)
		result = vmf_insert_pfn(vma, vmf->address + (i << PAGE_SHIFT),
					page_to_pfn(reg->pages ? reg->pages[vmf->pgoff + i] :
								 reg->scratch));
	return result;
}

static const struct vm_operations_struct het_registration_vm_ops = {
	.fault = het_registration_fault,
};

static int het_registration_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct het_registration *reg = filp->private_data;

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff || vma_pages(vma) > reg->page_count)
		return -EINVAL;

	vm_flags_set(vma, VM_PFNMAP | VM_IO | VM_DONTEXPAND | VM_DONTDUMP | VM_DONTCOPY);
	vma->vm_ops = &het_registration_vm_ops;
	return 0;
}

static int het_registration_close(struct inode *inode, struct file *filp)
{
	het_registration_put(filp->private_data);
	return 0;
}

static const struct file_operations het_registration_fops = {
	.owner = THIS_MODULE,
	.mmap = het_registration_mmap,
	.release = het_registration_close,
};

/* The file has an inode of its own, through which het_registration_undo() finds the mapping. */
static struct file *het_registration_make_file(struct het_registration *reg)
{
	struct file *filp;

	guard(mutex)(&reg->lock);
	if (!reg->pages || reg->inode)
		return ERR_PTR(reg->pages ? -EBUSY : -ENOENT);

	reg->scratch = reg->scratch ?: alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!reg->scratch)
		return ERR_PTR(-ENOMEM);

	filp = anon_inode_create_getfile("[het-memory]", &het_registration_fops, reg, O_RDWR, NULL);
	if (IS_ERR(filp))
		return filp;

	kref_get(&reg->ref);
	reg->inode = file_inode(filp);
	ihold(reg->inode);
	return filp;
}

/* Returns a descriptor, or a negative errno. */
int het_registration_open(struct het_registration *reg)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *filp;

	if (fd < 0)
		return fd;

	filp = het_registration_make_file(reg);
	if (IS_ERR(filp)) {
		put_unused_fd(fd);
		return PTR_ERR(filp);
	}
	fd_install(fd, filp);
	return fd;
}
