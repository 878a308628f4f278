fles_add_script_test(Deploy.SlurmRunsTheFarm slurm_test.sh $<TARGET_FILE:fles>)
fles_add_script_test(Deploy.SystemdAcceptsTheUnits files_test.sh units $<TARGET_FILE:fles>)
fles_add_script_test(Deploy.ScriptsPassShellcheck files_test.sh scripts $<TARGET_FILE:fles>)
fles_add_script_test(Deploy.ComposeFileMatchesItsFarm files_test.sh container $<TARGET_FILE:fles>)
