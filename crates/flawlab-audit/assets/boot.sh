# Boots /out/kernel with /out/harness as its /init, and the input as /input. The archives follow
# any /out/initrd of the build's own, and Linux unpacks them all.
pad() { head -c $((($1 + 3) / 4 * 4 - $1)) /dev/zero; }
entry() {
    size=$(wc -c <"$3")
    printf '070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\000' 0 "$2" 0 1 0 "$size" 0 $((${#1} + 1)) 0 "$1"
    pad $((111 + ${#1}))
    cat "$3"
    pad "$size"
}
{
    if [ -f /out/initrd ]; then cat /out/initrd && pad "$(wc -c </out/initrd)"; fi
    entry init $((0100755)) /out/harness
    entry input $((0100644)) /input
    entry 'TRAILER!!!' 0 /dev/null
} >/tmp/initrd
qemu-system-x86_64 -nodefaults -nic none -display none -no-reboot -accel tcg -cpu max -smp 2 -m 1024 \
    -serial file:/oracle/report.console -kernel /out/kernel -initrd /tmp/initrd \
    -append 'console=ttyS0 panic=-1 oops=panic nokaslr' || exit 126
