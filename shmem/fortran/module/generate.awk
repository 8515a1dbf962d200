# Reads the preprocessed routines.def. Prints the end of the module (-v part=module) or its entry points in C++
# (-v part=entries).
#
# A prototype becomes one specific interface for each choice of kinds for its integers. Arrays are passed as
# descriptors, so the interfaces for all types and ranks share an entry point, which calls the function of the same
# name in routines.h. The entry point of a routine without arrays calls the C routine.

function set(members, words,    list, i) {
    for (i = split(words, list); i > 0; i--) members[list[i]]
}

BEGIN {
    set(integer_result, "shmem_my_pe shmem_n_pes shmem_team_my_pe shmem_team_n_pes shmem_team_translate_pe shmem_test_lock")
    set(logical_result, "shmem_pe_accessible shmem_addr_accessible shmem_test shmem_test_all shmem_test_all_vector")
    set(has_quick_path, "shmem_put shmem_get shmem_put_nbi shmem_get_nbi shmem_p shmem_g")
    set(is_signal_operator, "shmem_signal_set shmem_signal_add")
    set(is_written, "dest fetch ivar ivars")
}

/^#define SHMEM_/ { constant($2, $3, $4) }
!/^#/ { text = text " " $0 }

END {
    count = split(text, prototypes, "@")
    # The deprecated routines come last, and belong to the old interface.
    for (p = 2; p <= count && prototypes[p] !~ / start_pes/; p++) prototype(prototypes[p])
    if (part == "module") {
        printf "%s", constants
        for (g = 1; g <= generics; g++) {
            printf "\n  public :: %s\n  interface %s\n%s  end interface\n", order[g], order[g], interfaces[order[g]]
        }
        print "end module"
    } else {
        printf "#include \"shmem/fortran/module/entry.h\"\n\nnamespace quietus::fortran {\n\n%s\n}\n", entries
    }
}

function stop(why) {
    print "generate.awk: " routine ": " why >"/dev/stderr"
    exit 1
}

function constant(name, value, number,    type) {
    type = "integer(c_int)"
    if (value ~ /^"/) {
        type = "character(*)"
    } else if (match(value, /shmem_[a-z]+_t/)) {
        type = "type(" substr(value, RSTART, RLENGTH) ")"
        value = substr(value, RSTART, RLENGTH) "(" (number + 0) ")"
    } else if (tolower(name) in is_signal_operator) {
        return
    } else if (value ~ /^[0-9]/) {
        value += 0
    }
    constants = constants "  " type ", parameter, public :: " name " = " value "\n"
}

# RESULT [GENERIC :] NAME(PARAMETERS);
function prototype(line,    words, head, list, n, i) {
    sub(/\).*/, "", line)
    watches_signals = gsub(/signal_word/, "integer8", line)
    split(line, words, "(")
    n = split(words[1], head)
    result = head[1]; generic = head[2]; routine = head[n]
    is_family = n > 2
    n = split(words[2], list, ",")
    parameters = 0; element = ""; has_nullable = 0
    for (i = 1; i <= n; i++) parameter(list[i])
    if (element == "void" && is_family) { generic = routine; sub(/_ctx_/, "_", generic) }
    has_stat = result == "int" && !(generic in integer_result) && !(generic in logical_result)

    classify(0)
    choose_kinds(1)
    if (has_nullable) { classify(1); choose_kinds(1) }
}

function parameter(declaration,    words, n) {
    stars[++parameters] = gsub(/\*/, " ", declaration)
    is_const[parameters] = sub(/const /, "", declaration)
    n = split(declaration, words)
    if (n < 2) return parameters--  # void, or an ellipsis
    types[parameters] = words[1]; names[parameters] = words[2]
    if (words[1] ~ /^(integer|real|complex|logical|character|void|shmem_signal_t)/) element = words[1]
    if (is_nullable(parameters)) has_nullable = 1
}

# Where C takes a null pointer, Fortran has a second form without that argument, and without its mask.
function is_nullable(i) {
    if (routine == "shmem_team_get_config") return 0
    return names[i] ~ /config$|_mask$/ || (names[i] == "status" && stars[i])
}

# Says what each parameter is in Fortran, and puts those that come in two kinds into groups that share the kind.
function classify(omits,    i, type, name, role, group, known) {
    groups = 0; is_adapted = generic in has_quick_path
    for (i = 1; i <= parameters; i++) {
        type = types[i]; name = names[i]; group = ""
        if (omits && is_nullable(i)) role = "omitted"
        else if (stars[i] == 2) role = "pointer"
        else if (type == "char") role = "text"
        else if (name == "ptr") role = "c_ptr"
        else if (name == "sig_addr") role = "signal"
        else if (name == "sig_op") role = "signal_op"
        else if (name == "cmp") role = "comparison"
        else if (name == "lock") role = "lock"
        else if (type ~ /^shmem_/) role = "derived"
        else if (type == "void" && !is_family) role = "address"
        else if (type == element && stars[i]) role = generic ~ /^shmem_(p|g|atomic_.*|wait_until|test)$/ ? "word" : "array"
        else if (type == element && type !~ /^integer[48]$/) role = "value"
        else if (type == element || type == "uint64_t") { role = "integer"; group = "value" }
        else if (stars[i] && (is_const[i] || name == "indices")) { role = "integers"; group = "list" }
        else if (stars[i] && type == "int") { role = "answer"; group = "answer" }
        else if (type == "int") { role = "integer"; group = is_family ? "int" : name }
        else if (type ~ /^(size_t|ptrdiff_t|long)$/) { role = "integer"; group = is_family ? "count" : name }
        else stop("no rule for the parameter " name)
        roles[i] = role; group_of[i] = group
        if (role ~ /^(array|integers|pointer|text)$/) is_adapted = 1
        if (group != "" && !(group in known)) known[group_names[++groups] = group]
    }
}

function choose_kinds(g) {
    if (g == 1) split("", kind)
    if (g <= groups) {
        kind[group_names[g]] = 4; choose_kinds(g + 1)
        kind[group_names[g]] = 8; choose_kinds(g + 1)
    } else {
        specific(4)
        if (has_stat && has_wide_count()) specific(8)
    }
}

# Every interface slows down each USE. A `stat` has 8 bytes under -fdefault-integer-8, where counts have too.
function has_wide_count() { return !("count" in kind) || kind["count"] == 8 }

function fortran_type(type) {
    if (type == "void") return "type(*)"
    if (type == "character") return "character(*)"
    if (type ~ /^shmem_/) { imports[type]; return "type(" type ")" }
    sub(/[0-9]+/, "(&)", type)
    return type
}

function c_type(type) { return toupper(substr(type, 1, 1)) substr(type, 2) }

function add(list, item) { return list (list == "" ? "" : ", ") item }

# One argument: its declaration in Fortran and in the entry point, and what the entry point passes on.
function argument(name, in_fortran, in_c, passed) {
    dummies = add(dummies, name)
    declarations = declarations "      " in_fortran " :: " name "\n"
    c_parameters = add(c_parameters, in_c " " name)
    if (passed != "") c_arguments = add(c_arguments, passed)
}

# gfortran passes the lengths of strings after all the arguments.
function hidden_length(name) {
    lengths = lengths ", size_t " name "_length"
    return name "_length"
}

function with_length(name) { return name ", " hidden_length(name) }

# The descriptor of a pointer that is to be allocated may be undefined, so each type has an entry point of its own.
function with_type(name,    class) {
    class = element
    sub(/[0-9]+/, "", class)
    type_mark = substr(class, 1, 1) substr(element, length(class) + 1)
    if (class == "character") return name ", Array::character, " hidden_length(name)
    return name ", Array::" (class ~ /^shmem_/ ? "derived, sizeof(uint64_t)" : class ", sizeof(" c_type(element) ")")
}

# TARGET tells the optimizer that later calls may touch the variable, as a barrier or a quiet does.
function buffer(i) {
    return ", target" (generic ~ /_nbi$/ ? ", asynchronous" : "") ", intent(" (names[i] in is_written ? "inout" : "in") ")"
}

function converted(i,    type, name) {
    type = types[i]; name = names[i]
    if (name ~ /^(nelems|nreduce)$/) return (element == "void" ? "bytes(" : "elements(") name ")"
    if (is_adapted && type !~ /^int/) return name
    if (type == "size_t") return "not_negative(" name ", \"" name "\")"
    if (type == "int" || type == "integer4") return "entry.narrow(" name ", \"" name "\")"
    return name
}

function declare(i,    role, type, shown, name, bytes, intent) {
    role = roles[i]; type = types[i]; name = names[i]
    shown = watches_signals && name ~ /^ivar/ ? "shmem_signal_t" : type
    if (group_of[i] != "") bytes = kind[group_of[i]]
    intent = ", intent(" (is_const[i] || !stars[i] ? "in" : "out") ")"
    if (role == "omitted") c_arguments = add(c_arguments, stars[i] ? "nullptr" : "0")
    else if (role == "integer") argument(name, "integer(" bytes "), value", "Integer" bytes, converted(i))
    else if (role == "comparison") argument(name, "integer(4), value", "int", name)
    else if (role == "value") argument(name, fortran_type(type) ", value", c_type(type), name)
    else if (role == "word") argument(name, fortran_type(shown) buffer(i), c_type(type) "*", name)
    else if (role == "array") argument(name, fortran_type(shown) ", dimension(..)" buffer(i), "const Array&", type == "character" ? "with_length(" with_length(name) ")" : name)
    else if (role == "address") argument(name, "type(*), dimension(..), target", "const Array&", name ".start")
    else if (role == "pointer") argument(name, fortran_type(type) ", dimension(..), pointer, intent(" (has_stat ? "" : "in") "out)", "Array&", has_stat ? with_type(name) : name)
    else if (role == "text") argument(name, "character(*)" intent, "char*", with_length(name))
    else if (role == "c_ptr") { imports["c_ptr"]; argument(name, "type(c_ptr), value", "void*", name) }
    else if (role == "lock") argument(name, "integer(8), target, intent(inout)", "long*", name)
    else if (role == "signal") argument(name, fortran_type("shmem_signal_t") ", target", "uint64_t*", name)
    else if (role == "signal_op") { imports["signal_operator"]; argument(name, "procedure(signal_operator)", "Operator*", "number_of(" name ")") }
    else if (role == "derived") argument(name, fortran_type(type) intent, type (stars[i] ? "*" : "&"), name)
    else if (role == "answer") argument(name, (name == "initialized" ? "logical(" : "integer(") bytes ")" intent, "Integer" bytes "&", "Answer(" name ").place()")
    else argument(name, "integer(" bytes "), dimension(..)" intent (is_optional(name, bytes) ? ", optional" : ""), "const Array*", name)
}

# Only one of two interfaces that differ in nothing else may go without the argument.
function is_optional(name, bytes) { return name == "lbounds" || (name == "extents" && bytes == 4) }

function specific(stat_bytes,    i, returns, c_result, call, form, type, imported, name, label) {
    dummies = declarations = c_parameters = c_arguments = lengths = type_mark = ""
    split("", imports)
    if (is_adapted && names[parameters] ~ /^n?pes?$/ && names[1] != "ctx") c_arguments = "SHMEM_CTX_DEFAULT"
    for (i = 1; i <= parameters; i++) declare(i)

    call = (is_adapted ? adapter() : "p" routine) "(" c_arguments ")"
    returns = ""; c_result = result
    if (has_stat) {
        argument("stat", "integer(" stat_bytes "), intent(out)" (stat_bytes == 4 ? ", optional" : ""), "Integer" stat_bytes "*", "")
        call = "report(" call ", stat)"; c_result = "void"
    } else if (generic in logical_result) { returns = "logical(4)"; call = call " != 0" }
    else if (result == "int" || result == "size_t") { returns = "integer(4)"; c_result = "int" }
    else if (result == "uint64_t") returns = "integer(8)"
    else if (result == "void*") { returns = "type(c_ptr)"; imports["c_ptr"] }
    else if (result != "void") { returns = fortran_type(result); c_result = c_type(result) }

    if (returns != "") declarations = declarations "      " returns " :: answer\n"
    for (type in imports) imported = 1
    form = returns == "" ? "subroutine" : "function"
    if (!(generic in interfaces)) order[++generics] = generic
    c_parameters = c_parameters lengths
    name = specific_name(entry(c_result, call), c_result)
    if (routine in is_signal_operator && kind["value"] == 4 && kind["pe"] == 4) {
        # Only a specific procedure can be an argument, and its symbol must not be taken for the old interface's.
        label = " bind(c, name='" name "_')"; name = routine
    }
    interfaces[generic] = interfaces[generic] "    " form " " name " &\n        (" dummies ")" label \
        (returns == "" ? "" : " result(answer)") "\n" (imported ? "      import\n" : "") declarations "    end " form "\n"
}

# An interface's name is its symbol, less the last underscore. Those that share an entry point add their type to it.
function specific_name(symbol, c_result,    name) {
    name = substr(symbol, 1, length(symbol) - 1)
    if (!named[symbol]++) return name
    name = name (watches_signals ? "s" : substr(element, 1, 1)) substr(element, length(element))
    if ("list" in kind) name = name kind["list"]
    entries = entries "MODULE_ALIAS(" c_result ", " name "_, " symbol ", (" c_parameters "))\n"
    return name
}

function adapter(    name) {
    name = generic
    sub(/^shmemx?_(ctx_)?/, "", name)
    sub(/mem/, "", name)
    return "routines::" name
}

# Defines the entry point unless an earlier interface has, and returns its symbol. Compiled programs depend on the
# symbol, so it is made of the routine's name and the types of its arguments.
function entry(c_result, call,    symbol, list, n, i, quick) {
    symbol = "quietus_" generic "_" type_mark
    n = split(c_parameters, list, ", ")
    for (i = 1; i <= n; i++) {
        sub(/ [^ ]*$/, "", list[i])
        gsub(/const |shmem_/, "", list[i])
        symbol = symbol tolower(substr(list[i], 1, 1)) (match(list[i], /[0-9]+/) ? substr(list[i], RSTART, RLENGTH) : "")
    }
    symbol = symbol "_"
    if (symbol in defined) {
        if (defined[symbol] != c_parameters) stop("two entry points are called " symbol)
        return symbol
    }
    defined[symbol] = c_parameters
    quick = generic in has_quick_path && lengths == "" ? "QUICK_" : ""
    if (quick) call = substr(adapter(), length("routines::") + 1) ", " c_arguments
    entries = entries quick "MODULE_ENTRY(" c_result ", " symbol ", " generic ", (" c_parameters "), " call ")\n"
    return symbol
}
