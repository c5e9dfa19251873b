transform: null
