# `make help` lists the targets.

PREFIX ?= /usr/local
BUILD ?= build
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -Iprofiler -isystem $(BUILD)/generated
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

sources = $(sort $(shell find $(1) -name '*.[cS]' $(2) 2>/dev/null))
objects = $(patsubst %,$(BUILD)/$(1)/%.o,$(2))

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all demo install uninstall clean help

all: $(BUILD)/bin/strata ## Build the command and its agent

include mk/packages.mk mk/agent.mk mk/command.mk mk/checks.mk mk/bench.mk

demo: all ## Profile a program that runs Java and C, and print its call tree
	javac -g -d $(BUILD)/demo examples/Archive.java
	$(BUILD)/bin/strata record -o $(BUILD)/demo.strata -- java -cp $(BUILD)/demo:examples Archive
	$(BUILD)/bin/strata report $(BUILD)/demo.strata --tree --thread main --min-percent 8

install: all ## Install under PREFIX, inside DESTDIR
	install -D -m 755 $(BUILD)/bin/strata "$(DESTDIR)$(PREFIX)/bin/strata"
	install -D -m 644 $(AGENT) "$(DESTDIR)$(PREFIX)/lib/strata/$(notdir $(AGENT))"

uninstall: ## Remove what `install` put there
	rm -f "$(DESTDIR)$(PREFIX)/bin/strata" "$(DESTDIR)$(PREFIX)/lib/strata/$(notdir $(AGENT))"
	-rmdir "$(DESTDIR)$(PREFIX)/lib/strata"

clean: ## Delete all that was built
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile mk/*.mk | \
	    awk -F'|' '{ printf "  make %-10s %s\n", $$1, $$2 }'

-include $(shell find $(BUILD) -name '*.d' -path '$(BUILD)/obj*' -type f 2>/dev/null)
