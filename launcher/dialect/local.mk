libmuster_a_SOURCES += \
	launcher/dialect/dialects.h \
	launcher/dialect/env.c \
	launcher/dialect/line.c launcher/dialect/line.h \
	launcher/dialect/links.c launcher/dialect/links.h \
	launcher/dialect/phrasebook.c launcher/dialect/phrasebook.h

# The links are relative, so that a prefix can be moved.
dialect_links = srun salloc sbatch squeue scancel sinfo sacct scontrol mpirun mpiexec poe
compatdir = $(pkglibexecdir)/compat
links_from_bindir := $(shell realpath -ms --relative-to='$(bindir)' '$(compatdir)')
AM_CPPFLAGS += -DLINKS_FROM_BINDIR='"$(links_from_bindir)"'

all-local: libexec/muster/compat/poe
libexec/muster/compat/poe:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for name in $(dialect_links); do ln -sf ../../../muster $(@D)/$$name; done

install-exec-hook:
	$(MKDIR_P) '$(DESTDIR)$(compatdir)'
	for name in $(dialect_links); do \
		ln -sfr '$(DESTDIR)$(bindir)/muster' '$(DESTDIR)$(compatdir)'/$$name || exit; done

uninstall-hook:
	cd '$(DESTDIR)$(compatdir)' && rm -f $(dialect_links)

CLEANFILES += $(dialect_links:%=libexec/muster/compat/%)
