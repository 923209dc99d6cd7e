// Names that last as long as the process, since a report may come after their program has gone.
#pragma once

const char *lasting_text(const char *text);
// As the source has it, without its parameters. The caller holds no lock.
const char *lasting_kernel_name(const char *symbol);
