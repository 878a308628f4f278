import sys

import h5py
import matplotlib.pyplot as plt

with h5py.File(sys.argv[1]) as result:
    mass, pdg = result["candidates/mass"], result["candidates/pdg"]
    plt.hist(mass[:][pdg[:] == 3122], bins=50, range=(1.09, 1.14))
    plt.xlabel(f"mass of the Λ candidates ({mass.attrs['unit'].decode()})")
plt.savefig(sys.argv[2])
