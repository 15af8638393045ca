/* The functions that each frame of a program built with -finstrument-functions has entered, inlined
 * ones included. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_ENTERED_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_ENTERED_H

#include "harness/recorder/hook_roles.h"

/* To be called at the first instruction of a hook. */
void entered_hook(enum hook_role role);

#endif
