// Naming files: from a descriptor to its file, and from a file to its path.

#define MAX_PATH_STEPS 128

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define S_IFDIR 0040000
#define S_IFCHR 0020000
#define S_IFIFO 0010000

INLINE u64 file_of(u64 descriptor) {
    u64 table = LOAD64(files_struct, fdt, LOAD64(task_struct, files, CURRENT));
    u32 index = descriptor;
    if (index >= LOAD32(fdtable, max_fds, table))
        return 0;
    return PEEK(u64, READ64(fdtable, fd, table) + index * sizeof(u64));
}

INLINE u8 type_of(u16 mode) {
    switch (mode & S_IFMT) {
    case S_IFREG:
        return TYPE_FILE;
    case S_IFDIR:
        return TYPE_DIRECTORY;
    case S_IFIFO:
        return TYPE_PIPE;
    case S_IFSOCK:
        return TYPE_SOCKET;
    case S_IFCHR:
    case S_IFBLK:
        return TYPE_DEVICE;
    default:
        return TYPE_OTHER;
    }
}

INLINE void identify(u64 file, struct identity *identity) {
    u64 inode = READ64(file, f_inode, file);
    identity->type = type_of(READ16(inode, i_mode, inode));
    identity->number = READ64(inode, i_ino, inode);
    identity->superblock = READ64(inode, i_sb, inode);
    identity->generation = READ32(inode, i_generation, inode);
}

INLINE void describe(struct record *record, struct identity *identity) {
    record->type = identity->type;
    record->inode = identity->number;
    record->generation = identity->generation;
    record->device = READ32(super_block, s_dev, identity->superblock);
}

INLINE void end_string(struct draft *draft) {
    draft->bytes[draft->used++ & DRAFT_MASK] = 0;
}

INLINE char *draft_end(struct draft *draft) {
    return &draft->bytes[draft->used & DRAFT_MASK];
}

INLINE void append_user_string(struct draft *draft, u64 string) {
    long size = read_user_string(draft_end(draft), PATH_MAX, (void *)string);
    if (size > 0)
        draft->used += size;
    else
        end_string(draft);
}

// May write past `length`. Most names are short, and two loads cost less than a call.
INLINE void copy_name(char *to, u64 name, u32 length) {
#ifdef KFUNC_RDONLY_CAST
    ((u64 *)to)[0] = PEEK(u64, name);
    ((u64 *)to)[1] = PEEK(u64, name + sizeof(u64));
    if (length <= 2 * sizeof(u64))
        return;
#endif
    bpf_probe_read_kernel(to, length, (void *)name);
}

// The `struct path` of the task's root if that is a plain folder, or else 0. A container's root is a mount.
INLINE u64 chroot_folder(void) {
    struct shared *state = get_shared();
    u64 root = READ64(task_struct, fs, bpf_get_current_task()) + OFFSET(fs_struct, root);
    u64 dentry = READ64(path, dentry, root);
    if (!state || dentry == state->root_dentry)
        return 0;
    return dentry == READ64(vfsmount, mnt_root, READ64(path, mnt, root)) ? 0 : root;
}

// Appends the names from a `struct path` up to the task's root, crossing mounts. For a chroot's own files it
// goes on to the collector's root. Leaf first, since that is the order they come in; Python turns each
// distinct path round once. Returns false if it gave up.
INLINE bool append_path(struct draft *draft, u64 path) {
    struct shared *state = get_shared();
    u64 root = LOAD64(task_struct, fs, CURRENT) + OFFSET(fs_struct, root);
    draft->last_mount = LOAD64(path, mnt, root);
    draft->last_dentry = LOAD64(path, dentry, root);
    if (state && FRESH(u64, draft->last_dentry) != state->root_dentry &&
        FRESH(u64, draft->last_mount) == READ64(path, mnt, path) && chroot_folder()) {
        draft->last_mount = state->root_mount;
        draft->last_dentry = state->root_dentry;
    }
    u64 root_mount = FRESH(u64, draft->last_mount), root_dentry = FRESH(u64, draft->last_dentry);
    draft->mount = READ64(path, mnt, path);
    draft->dentry = READ64(path, dentry, path);
    draft->mount_root = READ64(vfsmount, mnt_root, draft->mount);
    bool whole = false;

    LOOP for (int step = 0; step < MAX_PATH_STEPS; step++) {
        u64 dentry = draft->dentry;
        if (!dentry || (dentry == root_dentry && draft->mount == root_mount)) {
            whole = true;
            break;
        }
        if (dentry == draft->mount_root) {
            u64 mount = draft->mount - OFFSET(mount, mnt);
            u64 parent = READ64(mount, mnt_parent, mount);
            draft->dentry = parent == mount ? 0 : READ64(mount, mnt_mountpoint, mount);
            draft->mount = parent + OFFSET(mount, mnt);
            draft->mount_root = READ64(vfsmount, mnt_root, draft->mount);
            continue;
        }
        if (draft->used > DRAFT_MASK - 2 * NAME_MAX)
            break;
        u64 name = dentry + OFFSET(dentry, d_name), parent = READ64(dentry, d_parent, dentry);
        u32 length = READ32(qstr, len, name) & NAME_MAX;
        char *end = draft_end(draft);
        copy_name(end, READ64(qstr, name, name), length);
        end[length] = '/';
        draft->used += length + 1;
        // Files with no place in the tree, such as a memfd, are their own parent.
        draft->dentry = parent == dentry ? 0 : parent;
    }
    end_string(draft);
    return whole;
}

INLINE void append_file(struct draft *draft, u64 file) {
    end_string(draft);
    draft->record.path_cut = !append_path(draft, file + OFFSET(file, f_path));
}

INLINE bool starts_with(const char *text, const char *prefix, const int size) {
#pragma unroll
    for (int at = 0; at < size; at++)
        if (text[at] != prefix[at])
            return false;
    return true;
}
#define STARTS_WITH(text, prefix) starts_with(text, prefix, sizeof(prefix) - 1)

#define OWN_DESCRIPTORS "/proc/self/fd/"

// The `struct path` that a name is relative to, or 0 for an absolute one outside a chroot. A name under
// /proc/self/fd is relative to that descriptor, which only the kernel side can still follow.
INLINE u64 base_of(const char *name, u64 descriptor) {
    if (STARTS_WITH(name, OWN_DESCRIPTORS)) {
        const char *digits = name + sizeof(OWN_DESCRIPTORS) - 1;
        descriptor = 0;
#pragma unroll
        for (int at = 0; at < 6; at++) {
            u8 digit = digits[at] - '0';
            if (digit > 9)
                break;
            descriptor = descriptor * 10 + digit;
        }
    } else if (name[0] == '/') {
        return chroot_folder();
    } else if ((s32)descriptor == AT_FDCWD) {
        return READ64(task_struct, fs, bpf_get_current_task()) + OFFSET(fs_struct, pwd);
    }
    u64 file = file_of(descriptor);
    return file ? file + OFFSET(file, f_path) : 0;
}

// Appends the path of a `struct path`, or an empty string for 0. Returns false if it gave up.
INLINE bool append_base(struct draft *draft, u64 base) {
    // Through the map, so that the verifier checks the walk once and not for each way of reaching it.
    FRESH(u64, draft->dentry) = base;
    base = FRESH(u64, draft->dentry);
    if (base)
        return append_path(draft, base);
    end_string(draft);
    return true;
}

// Appends a caller's string and the path of what it is relative to.
INLINE void append_name(struct draft *draft, u64 descriptor, u64 string) {
    char *name = draft_end(draft);
    append_user_string(draft, string);
    draft->record.path_cut |= !append_base(draft, base_of(name, descriptor));
}

// Whether paths mean something else to this task than to the recorder, as in a chroot or a container.
INLINE bool has_foreign_root(void) {
    struct shared *state = get_shared();
    u64 root = LOAD64(task_struct, fs, CURRENT) + OFFSET(fs_struct, root);
    return !state || LOAD64(path, mnt, root) != state->root_mount ||
           LOAD64(path, dentry, root) != state->root_dentry;
}
