// Reading kernel structures with no kernel headers. The collector finds each struct and member named in
// these macros in the running kernel's BTF, and defines its offset. Kernel pointers are plain u64s.

#define OFFSET(type, member) OFFSET__##type##__##member

// Declared under other names, because BCC rebuilds its table of kernel symbols at each use of the usual ones,
// which takes 2 s in all.
static long (*read_user)(void *to, u32 size, const void *from) = (void *)BPF_FUNC_probe_read_user;
static long (*read_user_string)(void *to, u32 size, const void *from) = (void *)BPF_FUNC_probe_read_user_str;

#ifdef KFUNC_RDONLY_CAST
// From Linux 6.2, any address can be cast to a kernel type and loaded from, which costs a tenth of a helper's
// call. A load that faults gives 0. The type is a struct that begins with a 64-bit integer.
static void *(*rdonly_cast)(u64 address, u32 type) = (void *)KFUNC_RDONLY_CAST;
#define PEEK(as, address) (*(volatile as *)rdonly_cast((u64)(address), TYPE_OF_WORD))
#else
#define PEEK(as, address)                                                                                    \
    ({                                                                                                       \
        as peeked;                                                                                           \
        bpf_probe_read_kernel(&peeked, sizeof(peeked), (void *)(address));                                   \
        peeked;                                                                                              \
    })
#endif

#define PEEK_USER(as, address)                                                                               \
    ({                                                                                                       \
        as peeked;                                                                                           \
        read_user(&peeked, sizeof(peeked), (void *)(address));                                               \
        peeked;                                                                                              \
    })

#define READ16(type, member, base) PEEK(u16, (base) + OFFSET__##type##__##member)
#define READ32(type, member, base) PEEK(u32, (base) + OFFSET__##type##__##member)
#define READ64(type, member, base) PEEK(u64, (base) + OFFSET__##type##__##member)

// A plain load, several times cheaper. The verifier allows it only on pointers reached from CURRENT.
#define LOAD32(type, member, base) (*(volatile u32 *)((base) + OFFSET__##type##__##member))
#define LOAD64(type, member, base) (*(volatile u64 *)((base) + OFFSET__##type##__##member))
#define CURRENT ((u64)bpf_get_current_task_btf())

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define WORD(text) (*(const u64 *)(text))
#define INLINE static __always_inline
#define LOOP _Pragma("clang loop unroll(disable)")

// Stops the compiler from reasoning a bounds check away, or from applying it to a copy of the value.
#define OPAQUE(value) asm volatile("" : "+r"(value))

// A volatile access to a map value. The verifier does not track map contents, so this resets what it knows.
#define FRESH(type, place) (*(volatile type *)&(place))

#define AT_FDCWD -100
#define PATH_MAX 4096
#define NAME_MAX 255

#define EINTR 4
#define ENOTDIR 20
#define EISCONN 106
#define EALREADY 114
#define EINPROGRESS 115
#define ECANCELED 125
#define ERESTARTSYS 512

#if defined(ARCH_X86_64)
#define ARGUMENT_1 OFFSET(pt_regs, di)
#define ARGUMENT_2 OFFSET(pt_regs, si)
#define ARGUMENT_3 OFFSET(pt_regs, dx)
#define CALL_ARGUMENT_4 OFFSET(pt_regs, cx)
#define RETURN_VALUE OFFSET(pt_regs, ax)
#define SYSCALL_ARGUMENT_1 ARGUMENT_1
#define SYSCALL_ARGUMENT_4 OFFSET(pt_regs, r10)
#define SYSCALL_ARGUMENT_5 OFFSET(pt_regs, r8)
#define SYSCALL_ARGUMENT_6 OFFSET(pt_regs, r9)
#define SYSCALL_NUMBER(regs) ((s32)LOAD64(pt_regs, orig_ax, regs))
#define TS_COMPAT 2
#define X32_SYSCALL_BIT 0x40000000
#define IN_32_BIT_CALL(task, number)                                                                         \
    ((LOAD32(thread_info, status, task) & TS_COMPAT) || ((number) > 0 && ((number)&X32_SYSCALL_BIT)))
#elif defined(ARCH_AARCH64)
#define ARGUMENT_1 0
#define ARGUMENT_2 8
#define ARGUMENT_3 16
#define CALL_ARGUMENT_4 24
#define RETURN_VALUE 0
#define SYSCALL_ARGUMENT_1 OFFSET(pt_regs, orig_x0)
#define SYSCALL_ARGUMENT_4 24
#define SYSCALL_ARGUMENT_5 32
#define SYSCALL_ARGUMENT_6 40
#define SYSCALL_NUMBER(regs) ((s32)LOAD32(pt_regs, syscallno, regs))
#define TIF_32BIT (1 << 22)
#define IN_32_BIT_CALL(task, number) (LOAD64(thread_info, flags, task) & TIF_32BIT)
#endif

#define REGISTER(regs, offset) (*(volatile u64 *)((u64)(regs) + (offset)))
