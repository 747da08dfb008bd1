"""What every layer stands on: errors, the kernel decorator and the thread pool."""
