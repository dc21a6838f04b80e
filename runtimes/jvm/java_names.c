#include "runtimes/jvm/java_names.h"

#include "base/memory.h"
#include "runtimes/patterns.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A class that is made at run time has a serial number or an address, which no two runs share. */
static size_t stable_length(const char *class_name) {
    const char *lambda = strstr(class_name, "$$Lambda");
    const char *address = strstr(class_name, "+0x") ?: strstr(class_name, "/0x");
    if (lambda)
        return (size_t)(lambda - class_name) + strlen("$$Lambda");
    size_t length = address ? (size_t)(address - class_name) : strlen(class_name);
    if (patterns_match(class_name, PATTERNS("*/reflect/Generated*Accessor*", "*$Proxy[0-9]*")))
        while (length && isdigit((unsigned char)class_name[length - 1]))
            length--;
    return length;
}

static void put_class(FILE *out, const char *name, size_t length) {
    for (size_t i = 0; i < length; i++)
        fputc(name[i] == '/' ? '.' : name[i], out);
}

/* Writes the type at the start of a descriptor, and returns the rest. */
static const char *put_type(FILE *out, const char *type) {
    static const char codes[] = "BCDFIJSVZ";
    static const char *const primitives[] = {"byte", "char",  "double", "float",  "int",
                                             "long", "short", "void",   "boolean"};
    size_t dimensions = strspn(type, "["), length = 1;
    type += dimensions;
    if (*type == 'L') {
        length = strcspn(type, ";");
        put_class(out, type + 1, length - 1);
        length += type[length] == ';';
    } else if (!*type) {
        length = 0;
    } else if (strchr(codes, *type)) {
        fputs(primitives[strchr(codes, *type) - codes], out);
    }
    while (dimensions--)
        fputs("[]", out);
    return type + length;
}

static FILE *open_text(char **text, size_t *size) {
    FILE *out = open_memstream(text, size);
    if (!out)
        memory_exhausted();
    return out;
}

struct function_name java_method_name(const char *class_name, const char *method,
                                      const char *descriptor) {
    struct function_name name;
    size_t size;
    FILE *out = open_text(&name.name, &size);
    put_class(out, class_name, stable_length(class_name));
    fprintf(out, ".%s", method);
    fclose(out);

    out = open_text(&name.signature, &size);
    const char *result = strchr(descriptor, ')');
    if (result && *method != '<') { /* constructors and initialisers declare none */
        put_type(out, result + 1);
        fputc(' ', out);
    }
    fprintf(out, "%s(", name.name);
    for (const char *type = descriptor + (*descriptor == '('); *type && *type != ')';) {
        type = put_type(out, type);
        fputs(*type && *type != ')' ? ", " : "", out);
    }
    fputc(')', out);
    fclose(out);
    return name;
}

char *java_source_path(const char *class_name, const char *source_file) {
    const char *slash = memrchr(class_name, '/', stable_length(class_name));
    int package_length = slash && *source_file ? (int)(slash - class_name) + 1 : 0;
    return memory_format("%.*s%s", package_length, class_name, source_file);
}

bool java_class_is_glue(const char *class_name) {
    return patterns_match(class_name,
                          PATTERNS("*$$Lambda*", "java/lang/invoke/LambdaForm$*H*",
                                   "java/lang/invoke/*$Holder", "sun/reflect/*MethodAccessor*",
                                   "jdk/internal/reflect/*Method*Accessor*",
                                   "jdk/internal/foreign/abi/*callStub*"));
}
