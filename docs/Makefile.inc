EXTRA_DIST += README.md $(wildcard $(srcdir)/docs/*.md) docs/plots
