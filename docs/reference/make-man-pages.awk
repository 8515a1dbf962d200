# Usage: MAN3=DIRECTORY awk -v version=VERSION -f make-man-pages.awk PAGE.md...
# Writes each page of the reference as quietus-PAGE.3, and for each routine in its synopsis a file that refers to it.
# With -v list=1 it prints the files' names instead. It knows the Markdown of these pages: no tables, no nested lists.

function write(file, text) {
    if (list) {
        print file
        return
    }
    file = ENVIRON["MAN3"] "/" file
    printf "%s", text >file
    close(file)
}

function page_name(path) {
    sub(/.*\//, "", path)
    sub(/\.md$/, "", path)
    return path == "README" ? "quietus" : "quietus-" path
}

function refer(routine) { write(routine ".3", ".so man3/" name ".3\n") }

function escaped(text) {
    gsub(/\\/, "&e", text)
    gsub(/-/, "\\-", text)
    gsub(/\^/, "\\(ha", text)
    return text ~ /^[.']/ ? "\\&" text : text
}

function in_font(text, mark, font,    parts, count, i, result) {
    count = split(text, parts, mark)
    for (i = 1; i <= count; i++) result = result (i % 2 ? parts[i] : font parts[i] "\\fR")
    return result
}

function prose(text,    link, target) {
    while (match(text, /\[[^][]*\]\([^)]*\)/)) {
        split(substr(text, RSTART + 1, RLENGTH - 2), link, /\]\(/)
        target = link[2]
        sub(/#.*/, "", target)
        if (!sub(/^\.\./, "docs", target)) target = page_name(target) "(3)"
        text = substr(text, 1, RSTART - 1) link[1] " (" target ")" substr(text, RSTART + RLENGTH)
    }
    while (match(text, /\*[a-zA-Z]+\*/))
        text = substr(text, 1, RSTART - 1) "@" substr(text, RSTART + 1, RLENGTH - 2) "@" substr(text, RSTART + RLENGTH)
    return in_font(in_font(escaped(text), "`", "\\fB"), "@", "\\fI")
}

# In a synopsis, the quoted words are generic names, or what TYPENAME or SIZE stands for in the prototypes above.
function refer_by_words(text,    words, count, i, routine) {
    count = split(text, words, "`")
    for (i = 2; i < count; i += 2) {
        if (words[i] ~ /^shmem/) refer(words[i])
        else for (routine in pending) {
            sub(/TYPENAME|SIZE/, words[i], routine)
            refer(routine)
        }
    }
}

function finish_paragraph() {
    if (section == "Synopsis") refer_by_words(paragraph)
    if (paragraph != "") roff = roff opening prose(paragraph) "\n"
    paragraph = ""
    opening = ".PP\n"
}

function finish_page() {
    finish_paragraph()
    if (name != "") write(name ".3", roff)
}

FNR == 1 {
    finish_page()
    name = page_name(FILENAME)
    section = "Name"
    roff = ".TH " toupper(name) " 3 \"\" \"Quietus " version "\" \"" substr($0, 3) "\"\n.nh\n.ad l\n.SH NAME\n"
    opening = escaped(name) " \\- "
    next
}

/^```/ {
    finish_paragraph()
    in_code = !in_code
    if (in_code) split("", pending)
    roff = roff (in_code ? ".PP\n.nf\n" : ".fi\n")
    next
}

in_code {
    roff = roff escaped($0) "\n"
    if (section == "Synopsis" && /^[A-Za-z]/ && match($0, /[A-Za-z0-9_]+\(/)) {
        routine = substr($0, RSTART, RLENGTH - 1)
        if (routine ~ /TYPENAME|SIZE/) pending[routine] = 1
        else refer(routine)
    }
    next
}

/^<!--/ { next }

/^$/ {
    if (paragraph != "") finish_paragraph()
    next
}

/^## / {
    section = substr($0, 4)
    heading = toupper(section)
    sub(/SHMEMX_FORALL/, "shmemx_forall", heading)
    roff = roff ".SH " heading "\n"
    next
}

/^- / {
    finish_paragraph()
    opening = ".IP \\(bu 2\n"
}

{
    sub(/^(- | +)/, "")
    paragraph = paragraph (paragraph == "" ? "" : " ") $0
}

END { finish_page() }
