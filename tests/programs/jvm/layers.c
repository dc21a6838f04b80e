/* Both a native method of Layers, and a C program that embeds the JVM to call it. */
#include "spend.h"

#include <jni.h>

DISTINCT static void call_java(JNIEnv *env, jclass layers, const char *method) {
    (*env)->CallStaticVoidMethod(env, layers,
                                 (*env)->GetStaticMethodID(env, layers, method, "()V"));
    STAY_ON_STACK();
}

DISTINCT static void work_in_c(void) {
    spend(0.2);
}

JNIEXPORT void JNICALL Java_Layers_intoC(JNIEnv *env, jclass layers);

JNIEXPORT void JNICALL Java_Layers_intoC(JNIEnv *env, jclass layers) {
    work_in_c();
    call_java(env, layers, "backInJava");
    STAY_ON_STACK();
}

#ifdef EMBEDDER
int main(void) {
    JavaVM *vm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&vm, (void **)&env, &(JavaVMInitArgs){.version = JNI_VERSION_1_8}) !=
        JNI_OK)
        return 1;
    call_java(env, (*env)->FindClass(env, "Layers"), "sandwich");
    return 0;
}
#endif
