keep: 0.75 # of each training domain
