libmuster_a_SOURCES += \
	base/buffer.c base/buffer.h \
	base/channel.c base/channel.h \
	base/env.c base/env.h \
	base/error.c base/error.h \
	base/file.c base/file.h \
	base/frame.c base/frame.h \
	base/hostrange.c base/hostrange.h \
	base/ini.c base/ini.h \
	base/knob.c base/knob.h \
	base/memory.c base/memory.h \
	base/quantity.c base/quantity.h \
	base/queue.c base/queue.h \
	base/rankmap.c base/rankmap.h \
	base/record.c base/record.h \
	base/shell.c base/shell.h \
	base/size.c base/size.h \
	base/strv.c base/strv.h \
	base/token.c base/token.h \
	base/wire.c base/wire.h

more_tests += tests/limits.bats tests/saved_files.bats
