// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include "label.h"

struct task_label task_name__label(const struct task_name *name)
{
	struct escaped_comm comm = escape__comm(ESCAPE__TERMINAL, name->comm);
	struct task_label label = {};
	size_t size = sizeof(label.text);

	if (!comm.text[0])
		scnprintf(comm.text, sizeof(comm.text), ":%d", name->tid);
	if (name->tid <= 0)
		label.len = scnprintf(label.text, size, "%s", comm.text);
	else if (name->tgid == name->tid || name->tgid <= 0)
		label.len = scnprintf(label.text, size, "%s[%d]", comm.text, name->tid);
	else
		label.len = scnprintf(label.text, size, "%s[%d/%d]", comm.text, name->tid,
				      name->tgid);
	return label;
}
