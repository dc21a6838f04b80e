/* Shows on a terminal what strata is busy with, once that has taken a second. Any thread may call.
 */
#pragma once

/* Replaces what was said before, and keeps its clock. The words are printable, and must last. */
void progress_say(const char *activity);
void progress_end(void);

/* Between these, the terminal is free for a message. */
void progress_hide(void);
void progress_resume(void);
