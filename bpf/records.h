// What the kernel side and Python exchange. agentscope/journal/layout.py reads this file, so it holds only
// plain enums, and structs of integers and char arrays with no implicit padding.

enum kind {
    KIND_OPEN,
    KIND_CREATE,
    KIND_TRUNCATE,
    KIND_READ,
    KIND_WRITE,
    KIND_CONNECT,
    KIND_CONNECT_RESULT,
    KIND_BIND,
    KIND_LISTEN,
    KIND_ACCEPT,
    KIND_SEND,
    KIND_RECEIVE,
    KIND_FAILED_EXEC,
    // The kinds above go to the events ring, and from there to the journal in bulk. The rest go to the
    // control ring, and are looked at one by one.
    KIND_MAP_WRITE,
    KIND_DELETE,
    KIND_RENAME,
    KIND_MKDIR,
    KIND_RMDIR,
    KIND_LINK,
    KIND_SYMLINK,
    KIND_CHMOD,
    KIND_CHOWN,
    KIND_LCHOWN,
    KIND_RESIZE,
    KIND_MKNOD,
    KIND_MOUNT,
    KIND_UNMOUNT,
    KIND_CHROOT,
    KIND_SOCKETPAIR,
    KIND_SIGNAL,
    KIND_PTRACE,
    KIND_PROCESS_MEMORY,
    KIND_NAMESPACE,
    KIND_BPF,
    KIND_THREAD, // goes to the events ring, since the recorder need not look at it
    KIND_MARK,
    KIND_JSON_WRITTEN,
    KIND_IO_URING,
    KIND_AIO,
    KIND_32_BIT,
    KIND_DESCRIPTOR_CLOSED,
    KIND_ARGV,
    KIND_ENVIRONMENT,
    // These come as a struct process_record.
    KIND_FORK,
    KIND_EXEC,
    KIND_ADOPT,
    KIND_THREAD_EXIT,
    KIND_EXIT,
    KIND_CREDENTIALS,
    // The numbers above are in journals, so later kinds follow. These come as a struct record.
    KIND_ENGINE,
};

enum access {
    ACCESS_NONE,
    ACCESS_R,
    ACCESS_W,
    ACCESS_RW,
};

enum type {
    TYPE_FILE,
    TYPE_DIRECTORY,
    TYPE_PIPE,
    TYPE_DEVICE,
    TYPE_TCP,
    TYPE_UDP,
    TYPE_UNIX,
    TYPE_SOCKET,
    TYPE_OTHER,
};

// Text follows. For a file it is pairs of NUL-terminated strings: the caller's own name for it (empty if
// the kernel gave us the file itself), then a path from the kernel, leaf first: "hosts/etc/".
// For a socket it is a sockaddr.
struct record {
    u64 ts;
    u32 process;
    u8 kind;
    u8 access;
    u16 error;
    u64 value;
    u64 second_value;
    // From here to the end of the text, equal bytes mean the same target.
    u64 inode;
    u32 device;
    u32 generation;
    u16 local_port;
    u8 type;
    u8 path_cut;
    u8 foreign_root;
    char padding[3];
};

// After an exec come three strings: the paths of the executable and the working directory, leaf first,
// and the name of the script, if any.
struct process_record {
    u64 ts;
    u32 process;
    u8 kind;
    u8 in_user_namespace;
    u16 status;
    u32 previous;
    u32 pid;
    u32 uid;
    u32 euid;
    u32 gid;
    u32 egid;
    u64 capabilities;
    u64 cpu_ns;
    u64 inherited_peak_pages;
    u64 peak_pages;
    u64 argv_size;
    char comm[16];
};

enum channel {
    CHANNEL_GREETING,
    CHANNEL_DNS,
    CHANNEL_PLAIN,
    CHANNEL_TLS,
};

struct payload {
    u64 ts;
    u64 stream;
    u64 offset;
    u64 after; // received bytes may answer the sent ones before this offset, which may not be reported yet
    u32 process;
    u32 size;
    u8 channel;
    u8 sent;
    char padding[6];
};

enum limit {
    LIMIT_OUTPUT_SIZE = 65536,
    LIMIT_FILE_SIZE = 1048576,
};

// The end of what a program printed follows. Byte n of all that it printed is at n % LIMIT_OUTPUT_SIZE.
struct output {
    u64 ts;
    u64 printed;
    u64 uncopied; // the bytes before the first that was copied
    u32 process;
    char padding[4];
};

enum action {
    ACTION_NONE,
    ACTION_EMPTY,
    ACTION_WRITE,
    ACTION_CLONE,
    ACTION_UNKNOWN,
    ACTION_READ,
};

// What a call did to a file's bytes. The file's path follows, leaf first and NUL-terminated. Then come the
// bytes of a write or read, or the path of a clone's source.
struct copy {
    u64 ts;
    u64 since; // for a read, when the file last changed
    u64 offset;
    u64 file_size; // after the call
    u32 process;
    u32 left; // the call's bytes that are in later records
    u8 action;
    char padding[7];
};

// Bits that say what a program or a folder is, by its name.
enum name {
    NAME_UTILITY = 1,
    NAME_COMPILER = 2,
    NAME_SKIPPED_FOLDER = 4,
};

// HTTP on a Unix socket: this lies between a record and the text that was sent or received.
struct engine_message {
    u32 number; // of the request on its socket
    u32 uid;    // of the listener
    char path[112];
};

// The start of a container's or an exec's id.
struct short_id {
    char digits[12];
};

// A request to start a container. It counts until its reply comes.
struct start_request {
    u64 socket;
    u32 number;
    u32 engine_uid;
};

// No process has this serial. It is the `previous` of a runtime that an engine started for a traced process.
enum serial {
    SERIAL_ENGINE = 1,
};

struct total_key {
    u64 inode;
    u32 process;
    u32 generation;
    u16 kind;
    u16 window;
    u32 phase_or_peer;
    u64 dentry;
};

// The sum of the reads or writes after the one whose record has this ticket as its second_value.
struct total {
    u64 ticket;
    u64 size;
    u64 last_ts;
};

struct losses {
    u64 events;
    u64 control;
    u64 payloads;
    u64 copies;
    u64 outputs;
};

// How long the traced threads that have ended were on a core, and how long they waited for one.
struct core_time {
    u64 running_ns;
    u64 waiting_ns;
};

struct settings {
    u64 cgroup_id;
    u32 cpus;
    u32 totals_in_use;
    u32 follow_children;
    u32 comm_uid;
    char comm[16];
    u64 copy_files;
};

enum handler {
    HANDLER_NONE,
    HANDLER_OPEN,
    HANDLER_NAMED,
    HANDLER_TRANSFER,
    HANDLER_SOCKET,
    HANDLER_OTHER,
    HANDLER_OUTPUT,
    HANDLER_COPY,
    HANDLER_SEND_COPY,
    HANDLER_ENGINE,
};

// How a call passes what its `buffer` or `flags` argument stands for.
enum shape {
    SHAPE_FLAT,
    SHAPE_IOVEC,
    SHAPE_MSGHDR,
    SHAPE_MMSGHDR,
    SHAPE_POINTER,
};

// One system call: its handler, and the position (from 1; 0 for none) of each argument that matters.
struct syscall {
    u8 handler;
    u8 kind;
    u8 shape;
    u8 fd;
    u8 name;
    u8 second_fd;
    u8 second_name;
    u8 buffer;
    u8 address;
    u8 flags;
    u8 value;
    u8 second_value;
};

// Bits of a TLS probe's cookie.
enum cookie {
    COOKIE_SENDS = 1,
    COOKIE_SIZE_BY_POINTER = 2,
};
