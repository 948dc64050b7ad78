# Builds the fuzz targets, for ./run. What reads no input comes from the ordinary build.
parsers := $(filter-out %/main.c,$(patsubst $(source)/%,%,$(wildcard $(addprefix $(source)/, \
	base/*.c alloc/convention.c alloc/card.c alloc/demand.c alloc/host*.c alloc/layout.c \
	alloc/request.c alloc/saved_plan.c alloc/site.c pmix-server/pmi_wire.c \
	topo/devices.c topo/indexes.c topo/probe.c topo/quota.c topo/wish.c \
	rdma/adapters.c rdma/allowance.c rdma/capacity.c rdma/network.c \
	launcher/label.c launcher/options.c launcher/pattern.c launcher/agent/family.c \
	launcher/commands/*_options.c launcher/dialect/line.c launcher/dialect/phrasebook.c \
	launcher/dialect/*/*.c launcher/dialect/*/*/*.c launcher/doctor/check_program.c \
	launcher/farm/list.c launcher/farm/logbook.c launcher/farm/words.c \
	launcher/inspect/autopsy.c launcher/inspect/vitals.c launcher/job/linkage.c \
	launcher/pool/commands/*.c launcher/site/charter.c launcher/site/handshake.c \
	launcher/site/portal.c launcher/tree/knock.c launcher/usage/energy.c \
	launcher/usage/footprint.c launcher/usage/frequency.c launcher/usage/speed.c \
	pool/*.c pool/*/*.c))))

flags := -std=gnu11 -D_GNU_SOURCE -DSYSCONFDIR='""' -I$(source) -I.. -gline-tables-only \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	$(shell pkg-config --cflags jansson hwloc libpq pmix)
libraries := $(shell pkg-config --libs jansson hwloc libsodium sqlite3) -lev -lm

.SUFFIXES:
.SECONDARY:
objects/%.o: $(source)/%.c
	mkdir -p $(@D)
	clang $(flags) -MMD -MP -c $< -o $@

fuzzed.a: $(parsers:%.c=objects/%.o)
	rm -f $@
	ar cq $@ $^

# The options and keywords in the sources, for the fuzzer to try.
words: $(addprefix $(source)/,$(parsers))
	grep -ohE '"(-[-a-zA-Z0-9_ ]+|[a-zA-Z][-a-zA-Z0-9_:=]+)"' $^ | tr -s '" ' '\n' | sort -u | \
		sed -n 's/^.\{2,40\}$$/"&"/p' >$@

# A target's __wrap_NAME stands in for NAME.
$(targets): %: objects/tests/fuzz/%.o objects/tests/fuzz/fuzz.o fuzzed.a ../libmuster.a
	clang $(flags) $^ $(libraries) -o $@ \
		$$(nm $(filter %.o,$^) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')

-include $(parsers:%.c=objects/%.d) $(wildcard objects/tests/fuzz/*.d)
