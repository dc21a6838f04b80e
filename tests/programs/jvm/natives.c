/* The native methods of Natives.java. */
#include <jni.h>

JNIEXPORT jint Java_Natives_plus(JNIEnv *env, jclass class, jint a, jint b) {
    (void)env, (void)class;
    return (jint)((unsigned)a + (unsigned)b);
}

JNIEXPORT jdouble Java_Natives_mixed(JNIEnv *env, jobject self, jboolean z, jbyte b, jchar c,
                                     jshort s, jint i, jlong j, jfloat f, jdouble d,
                                     jintArray array, jstring text, jfloat f2, jdouble d2,
                                     jdouble d3, jdouble d4, jdouble d5, jdouble d6, jdouble d7) {
    jlong whole = z + 2 * b + 3 * c + 5 * s + 7 * i + j + (self != NULL) +
                  (*env)->GetArrayLength(env, array) - (*env)->GetStringLength(env, text);
    return (double)whole + f + 3 * d + 5 * f2 + 7 * d2 + 11 * d3 + 13 * d4 + 17 * d5 + 19 * d6 +
           23 * d7;
}

JNIEXPORT void Java_Natives_fails(JNIEnv *env, jclass class) {
    (void)class;
    (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalStateException"), "from C");
}

static jbyte negate(JNIEnv *env, jclass class, jbyte b) {
    (void)env, (void)class;
    return (jbyte)-b;
}

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    (void)reserved;
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    (*env)->RegisterNatives(env, (*env)->FindClass(env, "Natives"),
                            &(JNINativeMethod){"registered", "(B)B", negate}, 1);
    return JNI_VERSION_1_8;
}
