#include "bolts.h"

int main() { return egret::serve({egret::component<Locate>("locate"), egret::component<Total>("total")}); }
