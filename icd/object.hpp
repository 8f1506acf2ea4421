// SPDX-License-Identifier: MIT
// OpenCL's objects, their handles and their reference counts.
//
// A handle isn't its object's address. The ICD loader reads through a handle before het sees it, so
// the handle of a released object must stay readable. It is a slot that is never freed, and that is
// given out again only after many others.
#pragma once

#include "error.hpp"

#include <memory>

namespace het::icd {

/// What the ICD loader expects to find behind each handle.
struct Slot {
    const cl_icd_dispatch *dispatch;
};

extern const cl_icd_dispatch dispatch_table;

class Object : public std::enable_shared_from_this<Object> {
public:
    Object() = default;
    Object(const Object &) = delete;
    Object &operator=(const Object &) = delete;
    virtual ~Object();

    /// Null unless `handle`, which may be any value, is that of a usable object.
    static Object *find(const void *handle);

    /// Whether the program may still pass its handle.
    [[nodiscard]] virtual bool usable() const { return references_ != 0; }

    /// These are the program's own references. Other objects hold a shared_ptr.
    [[nodiscard]] cl_uint references() const { return references_; }
    void retain();
    void release();

    Slot *slot();

private:
    Slot *slot_ = nullptr;
    cl_uint references_ = 0;
    std::shared_ptr<Object> self_; ///< set while there are references
};

/// An object whose handles have the type `Handle`. `invalid` is the error for a wrong one.
template <class Self, class Handle, cl_int invalid> class ObjectWith : public Object {
public:
    static Self &of(Handle handle, cl_int error = invalid) {
        auto *const object = dynamic_cast<Self *>(find(handle));
        require(object != nullptr, error);
        return *object;
    }

    static void retain_handle(Handle handle) { of(handle).retain(); }

    static void release_handle(Handle handle) {
        Self &object = of(handle);
        require(object.references() != 0, invalid);
        object.release();
    }

    Handle handle() { return reinterpret_cast<Handle>(slot()); }

    /// The handle, with a reference that the program is to release.
    Handle hand_out() {
        const Handle result = handle();
        retain();
        return result;
    }

    std::shared_ptr<Self> share() { return std::static_pointer_cast<Self>(shared_from_this()); }

private:
    friend Self;
    ObjectWith() = default;
};

} // namespace het::icd
