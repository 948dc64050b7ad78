libmuster_a_SOURCES += \
	launcher/catalog.c launcher/catalog.h \
	launcher/completion.c launcher/completion.h

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/muster
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completion/_muster

more_tests += tests/completion.bats
