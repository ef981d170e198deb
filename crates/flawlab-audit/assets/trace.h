/* What the checks at the start of an entry may use. It precedes every file of the traced build. */
#ifndef __ASSEMBLER__
#ifdef __cplusplus
extern "C" {
#endif

/* Whether the function that asks was called from outside the project. */
int flawlab_enter(void);
/* Adds a line to the trace. */
void flawlab_note(const char *kind, const char *text);

int flawlab_has_room(const volatile void *start, unsigned long count, unsigned long size);
int flawlab_is_string(const volatile void *start);
int flawlab_is_live(const volatile void *start);
unsigned long flawlab_length(const volatile void *start);

/* Notes it if the run ends in an overrun of this buffer, whose size no parameter gives. */
void flawlab_unsized(const volatile void *start, int is_indexed, const char *text);
/* Notes it if the project did not make this object, or if the harness has changed it since.
   Gives whether the project sees it for the first time. */
int flawlab_object(const volatile void *start, int may_be_new, const char *text);
/* Whether the last entry that got this object was one that releases it. */
int flawlab_was_released(const volatile void *object, int is_released_now);

#ifdef __cplusplus
}
#endif
#endif
