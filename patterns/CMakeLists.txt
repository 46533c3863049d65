tenon_folder(patterns PUBLIC tenon_backend)
