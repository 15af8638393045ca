/*
 * Leaves no file and no process behind, however this program ends.
 *
 * The first call starts a helper process, which is told what there is to clean up. On exit and on a
 * fatal signal we wait for it to finish. After SIGKILL or _exit() it works on its own, within
 * moments. Any thread may call these.
 *
 * wait() does not see the helper. Code that handles a signal for a while is to put the previous
 * handler back.
 */
#ifndef PLUMBLINE_HARNESS_SUPPORT_CLEANUP_H
#define PLUMBLINE_HARNESS_SUPPORT_CLEANUP_H

/* A new absolute path that starts with prefix and ends in random letters. Whatever is made there is
 * removed in the end, unless cleanup_drop_path() comes first. */
char *cleanup_new_path(const char *prefix);
void cleanup_drop_path(const char *path);

/* From now on, every process that descends from us is ended with us, even one that has left its
 * session and lost its parent. To be called before it is started. */
void cleanup_adopt(void);

/* For such a process to call between fork() and exec(). It and its descendants are then ended even
 * if we are killed outright, when they no longer descend from us. */
void cleanup_mark_child(void);

/* Stops the other threads and cleans up, for a caller that is about to _exit(). Safe in a signal
 * handler. */
void cleanup_now(void);

#endif
