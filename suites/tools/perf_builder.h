/*
 * Builds recordings that no perf at hand would write, from a script with a statement on each line.
 * Numbers are written as in C.
 *
 *   event NAME [SAMPLE-TYPE [READ-FORMAT [BRANCH-TYPE [USER-REGISTERS]]]]    ids count from 100
 *   group FIRST-EVENT-INDEX COUNT
 *   host NAME | machine NAME | release NAME | build_id FILE HEX | feature NUMBER TEXT
 *   as PID TID | at TIME | of EVENT-INDEX    for the records that follow, which are 1 ns apart
 *   comm NAME | exec NAME | exit | fork PID TID
 *   running PID TID                          a task as perf makes it up
 *   mmap|data|kmap START SIZE OFFSET NAME | ksymbol START SIZE NAME [FLAGS]
 *   inode_mmap START SIZE OFFSET NAME MAJOR MINOR INODE GENERATION    in NAME, \040 is a space
 *   id_mmap START SIZE OFFSET NAME BUILD-ID
 *   user|kernel|guest ADDRESS [CHAIN-ENTRY...]   a sample
 *   record TYPE MISC [WORD...]       as it stands; a word is 64 bits, or FIRST:SECOND
 *   sideband TYPE MISC [WORD...]     the same, then the task, the time and the event's id
 *   bytes COUNT                      that many zeros, outside any record
 *   round | part                     the second starts the next file of a folder
 *   repeat COUNT STATEMENT           where a word # is the number of the turn, from 1000
 *
 * Only `record` can write a sample of an event that states its own SAMPLE-TYPE.
 */
#ifndef PLUMBLINE_SUITES_PERF_BUILDER_H
#define PLUMBLINE_SUITES_PERF_BUILDER_H

#include <glib.h>
#include <stdbool.h>

struct recording_form {
    bool big_endian;
    bool pipe;
    unsigned compressed_type; /* 0, 81 or 83 */
    unsigned chunk_size; /* how many bytes go into each compressed record; 0 for all that fit */
};

/* Writes a file, or a folder if the script has parts. Aborts if it cannot. */
void build_recording(const char *path, const char *script, struct recording_form form);

void save_bytes(const char *path, const char *bytes, size_t size);

#endif
