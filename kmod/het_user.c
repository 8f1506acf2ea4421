// SPDX-License-Identifier: GPL-2.0
/* The users of each device, by whom its contexts, places in flight and pinned pages are limited. */

#include <linux/cred.h>
#include <linux/idr.h>
#include <linux/slab.h>

#include "het_drv.h"

/* Protects het_users. */
static DEFINE_SPINLOCK(het_users_lock);
static LIST_HEAD(het_users);
static DEFINE_IDA(het_user_numbers);

static void het_user_free(struct work_struct *work)
{
	struct het_user *user = container_of(work, struct het_user, free_work);

	destroy_workqueue(user->fault_wq);
	ida_free(&het_user_numbers, user->number);
	kfree(user);
}

static void het_user_release(struct kref *ref)
{
	struct het_user *user = container_of(ref, struct het_user, ref);

	scoped_guard(spinlock_irqsave, &het_users_lock)
		list_del(&user->link);
	queue_work(het_wq, &user->free_work);
}

/* Any context may call it. */
void het_user_put(struct het_user *user)
{
	kref_put(&user->ref, het_user_release);
}

/* Returns a reference to the caller's entry. If there is none, adds @fresh, which may be NULL. */
static struct het_user *het_user_find_or_add(u32 minor, struct het_user *fresh)
{
	struct het_user *user;

	guard(spinlock_irq)(&het_users_lock);
	list_for_each_entry(user, &het_users, link) {
		if (user->minor == minor && uid_eq(user->uid, current_uid()) &&
		    kref_get_unless_zero(&user->ref))
			return user;
	}
	if (fresh)
		list_add(&fresh->link, &het_users);
	return fresh;
}

static struct het_user *het_user_create(u32 minor)
{
	struct het_user *user = kzalloc(sizeof(*user), GFP_KERNEL);
	int number;

	if (!user)
		return NULL;

	number = ida_alloc_range(&het_user_numbers, 1, U16_MAX, GFP_KERNEL);
	if (number < 0)
		goto err_free;
	user->fault_wq = alloc_workqueue("het-faults-%d", WQ_UNBOUND, 0, number);
	if (!user->fault_wq)
		goto err_number;

	kref_init(&user->ref);
	INIT_WORK(&user->free_work, het_user_free);
	user->minor = minor;
	user->uid = current_uid();
	user->number = number;
	return user;

err_number:
	ida_free(&het_user_numbers, number);
err_free:
	kfree(user);
	return NULL;
}

/* Returns a reference, or NULL without memory. */
struct het_user *het_user_get_current(struct het_device *hdev)
{
	struct het_user *user = het_user_find_or_add(hdev->minor, NULL), *fresh;

	if (user)
		return user;

	fresh = het_user_create(hdev->minor);
	user = het_user_find_or_add(hdev->minor, fresh);
	if (fresh && user != fresh)
		het_user_free(&fresh->free_work);
	return user;
}
