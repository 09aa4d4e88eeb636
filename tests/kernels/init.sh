#!/bin/busybox sh
# The guest's first process: mount the shared root read-only, run /job in it, and power off.
/bin/busybox --install -s /bin
mkdir -p /proc /guest
mount -t proc proc /proc
depmod
# Some kernels have these built in.
modprobe -qa virtio_pci 9pnet_virtio 9p overlay

share() {
    mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose "$1" "$2"
}

share root /guest
mount -t proc proc /guest/proc
mount -t sysfs sysfs /guest/sys
mount -t cgroup2 cgroup2 /guest/sys/fs/cgroup
mount -t devtmpfs dev /guest/dev
mkdir -p /guest/dev/pts /guest/dev/shm
mount -t devpts -o ptmxmode=666 devpts /guest/dev/pts
ln -s /proc/self/fd /guest/dev/fd
for scratch in tmp var/tmp var/cache run dev/shm; do
    mount -t tmpfs tmpfs "/guest/$scratch"
done
mkdir /guest/run/home /guest/run/exchange
mount -t 9p -o trans=virtio,version=9p2000.L exchange /guest/run/exchange
while read -r tag path; do
    mkdir -p "/guest$path"
    share "$tag" "/guest$path"
done < /shares
cp /job /bin/busybox /guest/run
ip link set lo up

# A mere chroot would forbid user namespaces and pivot_root, which the tests use.
exec switch_root /guest /run/busybox sh -c '/run/busybox sh /run/job; echo "guest status $?"; /run/busybox poweroff -f'
