// C calls back into Go, which grows its stack and collects garbage there.
package main

/*
#include <pthread.h>
extern int back(int);
static int through_c(int n) { return back(n) + 1; }
static void *run(void *data) { back(2); return data; }
static void on_thread(void) { pthread_t t; pthread_create(&t, 0, run, 0); pthread_join(t, 0); }
*/
import "C"

import (
	"runtime"
	"time"
)

//export back
func back(n C.int) C.int {
	if n == 0 {
		runtime.GC()
		return 0
	}
	var pad [300]int
	pad[n] = 1
	return C.through_c(n-1) + C.int(pad[1])
}

func main() {
	C.through_c(5)
	C.on_thread()
	// A goroutine that ends while it is locked takes its thread with it.
	go runtime.LockOSThread()
	time.Sleep(50 * time.Millisecond)
}
