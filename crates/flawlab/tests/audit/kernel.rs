//! A guest in QEMU. It stands in for Linux: a few lines that boot, and report as UBSAN does there.

use serde_json::json;

use crate::lab::*;
use crate::project::*;

const LOOK_UP: &str = "int look_up(int index)
{
    static int table[4];
    return index «>|>=» 4 ? -1 : table[index];
}";
/// A multiboot loader passes the initramfs as a module. The input is the byte after its name.
const GUEST: &str = r#"
__asm__(".text\n.align 4\n.long 0x1BADB002, 0, -0x1BADB002\n"
        ".globl _start\n_start: mov $0x200000, %esp\npush %ebx\ncall start\nlidt 0x300000\nint3\n");
int look_up(int index);
static void say(const char *text) {
    for (; *text; text++) __asm__ volatile("outb %0, %1" : : "a"(*text), "Nd"((short)0x3f8));
}
void __ubsan_handle_out_of_bounds(struct { const char *file; int line; } *place) {
    char line[] = {':', '0' + place->line, '\n', 0};
    say("[    0.1] UBSAN: array-index-out-of-bounds in "), say(place->file), say(line);
}
void start(unsigned **boot) {
    const char *archive = (const char *)boot[6][0];
    while (archive[0] != 'p' || archive[1] != 'u' || archive[2] != 't') archive++;
    say("booted\n");
    look_up(archive[4] - '0');
}
"#;
/// A kernel's own configuration turns its sanitizer on.
const CONFIGURATION: &str = "-m32 -march=i386 -w -ffreestanding -fno-pic -fsanitize=array-bounds";
const BUILD: &str = "$CC $(cat flags) -c guest.c table.c
ld -m elf_i386 -N -Ttext 0x100000 guest.o table.o -o /out/kernel
touch /out/harness";

#[test]
#[ignore = "needs the audit's sandbox and tools, and QEMU"]
fn a_report_on_a_guests_console_confirms_a_kernels_function() {
    let lab = Lab::with_audit_tools();
    let commit = lab
        .repository("repo", &[("guest.c", GUEST), ("table.c", LOOK_UP), ("flags", CONFIGURATION)]);
    lab.write_lines("data.jsonl", [row("look_up", LOOK_UP, &commit)]);
    lab.open_audit("");
    let plan = json!({
        "hypothesis": "4 is let in.",
        "conditions": "Any index.",
        "oracle": "kubsan",
        "build": BUILD,
        "inputs": ["3", "4"],
    });
    let verdict = lab.attempt("look_up", &plan);
    assert_outcome(&verdict, "confirmed", "both ways, and the faulting frame is in it");
    assert_eq!(
        (&verdict["inputs"][0]["old"], &verdict["swaps"]["planted"]),
        (&json!("fired 0, quiet 2, of 2"), &json!("fired 2, quiet 0, of 2"))
    );
    assert!(verdict["logs"]["old-002.log"].as_str().unwrap().contains("booted\n[    0.1] UBSAN"));
}
