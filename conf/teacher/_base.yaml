run: null # a finished run to use instead of training a teacher
