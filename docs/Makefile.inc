EXTRA_DIST += README.md $(wildcard $(srcdir)/docs/*.md) docs/plots
EXTRA_DIST += docs/reference

# The routines' man pages are made as they are installed: there are thousands of names, too many for Automake's lists.
routine_pages = $(DESTDIR)$(mandir)/man3
make_man_pages = $(AWK) -v version=$(VERSION) -f $(srcdir)/docs/reference/make-man-pages.awk

install-data-hook: install-reference
install-reference:
	$(MKDIR_P) "$(routine_pages)"
	umask 022 && MAN3="$(routine_pages)" $(make_man_pages) $(srcdir)/docs/reference/*.md

uninstall-hook: uninstall-reference
uninstall-reference:
	test ! -d "$(routine_pages)" || \
		$(make_man_pages) -v list=1 $(srcdir)/docs/reference/*.md | (cd "$(routine_pages)" && xargs rm -f)

update-reference:
	cd $(srcdir)/tests && PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=.:api:irregular $(PYTHON) docs/reference_pages.py

PHONY += install-reference uninstall-reference update-reference
