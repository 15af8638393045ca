/* Runs the s390x forms that compilers and libc leave out of the workload, for check_lifter. */
	.machine z15
	.machinemode zarch

/* Each instruction runs on fresh operands: r2 to r5 hold patterns, and r8 points at data. */
	.macro	each operands, mnemonics:vararg
	.irp	mnemonic, \mnemonics
	lmg	%r2, %r5, 0(%r9)
	\mnemonic \operands
	.endr
	.endm

	.text
	.globl	main
	.type	main, @function
main:
	stmg	%r6, %r15, 48(%r15)
	larl	%r8, data
	larl	%r9, patterns
	mvc	0(32, %r8), 0(%r9)

	each	"%r2, %r3", lgfr, lghr, lgbr, llgtr, lhr, lbr, llhr, llcr, ltgfr, lcr, lcgfr, lrvgr
	each	"%r2, %r3", lpr, lnr, lpgr, lngr, lpgfr, lngfr, agfr, algfr, sgfr, slgfr, msgfr
	each	"%r2, %r3", cgfr, clgfr, chlr, clhlr, mr, mlr, flogr, alcr, slbgr, locfhrne, locgrnh
	each	"%r2, %r3, %r4", ncrk, ncgrk, ocrk, ocgrk, nnrk, nngrk, nork, nogrk, nxrk, nxgrk
	each	"%r2, %r3, %r4", msrkc, msgrkc, mgrk, alrk, slgrk, selre, selgrne, selfhrh
	each	"%r2, %r2, %r4", selrl, selgrnl
	each	"%r2, %r3, %r2", selrl, selgrnl
	each	"%r2, 4(%r8)", lgh, lb, llgt, lfh, lhh, lbh, llhh, llch, lat, lgat, llgfat, lfhat
	each	"%r2, 4(%r8)", llgtat, lzrg, lzrf, llzrgf, agh, sgh, mgh, ah, shy, mh, msc, msgc, mg
	each	"%r2, 4(%r8)", cgh, chf, clhf, lrvh, locfhe, locgne, ltgf, laey
	each	"%r2, 64(%r8)", stfh, sthh, stch, strvg, stoce, stocgne, stocfhe, cvd
	each	"%r2, 64(%r8)", lpq, stpq
	each	"%r2, data", lhrl, llhrl, llghrl, lghrl, chrl, cghrl, clhrl, clghrl, cgfrl, clgfrl
	each	"%r2, 0x8421", iihh, iihl, iilh, iill, nihh, nihl, nilh, nill, oihh, oihl, oilh, oill
	each	"%r2, 0x8421", llihh, llihl, llilh, llill
	each	"%r2, 0x87654321", iihf, iilf, nihf, nilf, oihf, xihf, llihf, algfi, slgfi, clih
	each	"%r2, -3", aih, cih, msfi, msgfi, lochie, locghine, lochhine, lochhie
	each	"%r2, %r3, -3", ahik, aghik, alhsik, alghsik
	each	"%r2, %r3, 37", sllk, srlk, srak, slak, rll, rllg
	each	"%r2, %r3, 5(%r4)", sllk, srlk, srak, sllg, srag, rll, rllg
	each	"%r2, 7", srdl, sldl, srda
	.irp	bits, "32, 63, 0", "0, 31, 32", "40, 55, 8", "60, 3, 17", "30, 189, 2", "56, 191, 40"
	each	"%r2, %r3, \bits", risbg, risbgn, risblg, risbhg
	.endr
	each	"%r2, %r3, 20, 50, 9", rnsbg, rosbg, rxsbg
	.irp	mask, 1, 3, 6, 15
	each	"%r2, \mask, 64(%r8)", stcm, stcmh, icm, icmh, clm, clmh
	.endr
	each	"%r2, %r5, 64(%r8)", stm, lm, stmh, lmh
	each	"%r2, %r4, 64(%r8)", laal, laalg, lax, laxg, laog, lang, cs, csg, cds, cdsg
	each	"64(%r8), -2", mvhhi, chhsi, alsi, algsi
	each	"64(2, %r8), 8(%r8)", nc, oc, xc, clc, mvc, mvn, mvz, mvcin

	/* A multiple load over its own base, and one that wraps around. */
	lgr	%r3, %r9
	lmg	%r2, %r5, 0(%r3)
	stmg	%r14, %r1, 64(%r8)
	lmg	%r14, %r1, 64(%r8)
	stam	%a0, %a2, 64(%r8)
	lam	%a0, %a2, 64(%r8)
	ear	%r2, %a1
	sar	%a1, %r2

	/* Vector registers overlay the floating-point ones. */
	each	"%v1, 8(%r8)", vl, vlrepg, vlrepb, vllezg, vllezf, vllezlf, vlbrg, vlerf, vlbrrepg
	each	"%v17, 8(%r8)", vl, vlrepg
	each	"%v1, 8(%r8), 0", vleb, vleh, vlef, vleg, vlebrg, vlbb
	each	"%v1, 8(%r8), 1", vleb, vlef, vleg, vlebrh, vlebrg
	each	"%v1, 64(%r8), 0", vsteb, vsteh, vstef, vsteg, vstebrg
	each	"%v1, 64(%r8), 1", vsteg, vstebrf
	each	"%v1, %r2, 0", vlvgb, vlvgg
	each	"%v1, %r3, 1", vlvgf, vlvgg
	each	"%r2, %v1, 0", vlgvb, vlgvg
	each	"%v1, %r2, %r3", vlvgp
	each	"%v2, %v1", vlr, vlcg
	each	"%v2, %v1, %v17", vag, vceqbs, vfenezbs
	each	"%v2, %v1, %v17, 3", vsld, vsrd
	vgbm	%v3, 0xa500
	vstm	%v1, %v3, 64(%r8)
	vlm	%v15, %v17, 64(%r8), 3
	lghi	%r2, 9
	vll	%v1, %r2, 0(%r8)
	vstl	%v1, %r2, 64(%r8)

	/* Branches, taken and not. */
	.irp	form, crj, cgrj, clrj, clgrj
	.irp	mask, 2, 4, 6, 8, 10, 12
	each	"%r2, %r3, \mask, .+8; nopr", \form
	.endr
	.endr
	.irp	form, cij, cgij, clij, clgij
	each	"%r3, 100, 2, .+8; nopr", \form
	.endr
	each	"%r2, %r4, .+8; nopr; nopr", brxh, brxle, brxhg, brxlg
	each	"%r2, .+8; nopr", brcth
	each	"%r2, %r3", crte, cgrte, clrte, clgrte
	each	"%r2, 1", cite, cgite, clfite, clgite
	each	"%r2, 8(%r9)", clte, clgte
	bctgr	%r2, 0
	basr	%r1, 0
	bras	%r1, 1f
	.long	0
1:	larl	%r14, 2f
	basr	%r14, %r14
	larl	%r1, 3f
	stg	%r1, 64(%r8)
	bi	64(%r8)
2:	cgibe	%r14, 0, 0(%r14)
	cgibne	%r14, 0, 0(%r14)
3:	lghi	%r1, 20			/* getpid */
	svc	0

	lghi	%r2, 0
	lmg	%r6, %r15, 48(%r15)
	br	%r14
	.size	main, . - main

	.data
	.balign	16
patterns:
	.quad	0x0123456789abcdef, 0xfedcba9876548291, 0x8000000000000023, 0x00000001fffffffe
data:
	.zero	256

	.section .note.GNU-stack, "", @progbits
