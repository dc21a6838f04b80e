// Spends its time in each shape of C++ function, in inlined and out-of-line copies.
#include "../spend.h"

#include <string>
#include <vector>

static const double moment = 0.03;

namespace {
__attribute__((always_inline)) inline void hidden(long) {
    spend(moment); // in hidden
}
} // namespace

namespace mine {
struct Tree {
    __attribute__((always_inline)) void walk(int) const {
        spend(moment);
    }
    DISTINCT void operator<<(const std::string &) {
        spend(moment);
    }
};

template <typename T> DISTINCT void descend(T) {
    hidden(0); // in descend
}

DISTINCT void overloaded(int) {
    spend(moment);
}

DISTINCT void overloaded(double) {
    spend(moment);
}
} // namespace mine

void (*volatile hidden_copy)(long) = hidden;
void (mine::Tree::*volatile walk_copy)(int) const = &mine::Tree::walk;

int main() {
    mine::Tree tree;
    tree.walk(0);
    (tree.*walk_copy)(0);
    tree << "text";
    mine::descend(std::vector<std::string>());
    hidden_copy(0);
    mine::overloaded(1);
    mine::overloaded(1.0);
    auto lambda = [](char) __attribute__((always_inline)) {
        spend(moment);
    };
    lambda(0);
}
