/*
 * Runs the ppc64le forms that compilers and libc leave out of the workload, for check_lifter. Those
 * of POWER10 run only where the processor has them: under QEMU, with QEMU_CPU=power10.
 */
	.abiversion 2
	.machine power10

/* Each instruction runs on fresh operands: r3 to r5 hold patterns, r8 points at data and r6 is an
 * index into it. */
	.macro	each operands, mnemonics:vararg
	.irp	mnemonic, \mnemonics
	ld	3, 0(9)
	ld	4, 8(9)
	ld	5, 16(9)
	li	6, 32
	addi	8, 9, 128
	\mnemonic \operands
	.endr
	.endm

	.text
	.globl	main
	.type	main, @function
main:
	mflr	0
	std	0, 16(1)
	stdu	1, -32(1)
	bcl	20, 31, 1f
1:	mflr	9
	addis	9, 9, (patterns - 1b)@ha
	addi	9, 9, (patterns - 1b)@l

	each	"3, 4, 5", addo, subfo., addc, adde, mullw., mulldo, mulhw, divweu, modsd, moduw
	each	"3, 4, 5", nand, nor., eqv, orc, andc., slw, srw, sraw., sld, srd, srad, cmpb, bpermd
	each	"3, 4", neg., nego, extsb., extsh, cnttzw., popcntb, prtyd, addme, subfze
	each	"3, 4, -7", mulli, subfic, addic, addic., addis
	each	"3, 4, 0x8421", ori, oris, xori, xoris, andi., andis.
	each	"3, 4, 13", srawi, sradi., extswsli, rotlwi, rotldi
	each	"3, 4, 45", sradi, extswsli., rotldi
	each	"3, 4, 5, 6", maddld, maddhd
	.irp	bits, "0, 24, 31", "2, 0, 29", "2, 22, 29", "24, 8, 31", "9, 3, 27", "0, 29, 27", "7, 20, 4"
	each	"3, 4, \bits", rlwinm, rlwinm., rlwimi
	.endr
	each	"3, 4, 5, 0, 31", rlwnm
	each	"3, 4, 5, 20, 4", rlwnm.
	.irp	bits, "0, 32", "2, 30", "32, 0", "56, 8", "40, 50"
	each	"3, 4, \bits", rldicl, rldicr., rldic, rldimi
	.endr
	each	"3, 4, 5, 9", rldcl, rldcr
	addpcis	3, -2

	.irp	compare, cmpw, cmpd, cmplw, cmpld
	each	"5, 3, 4", \compare
	.irp	bit, 20, 21, 22, 23
	each	"3, 4, 5, \bit", isel
	each	"3, 3, 5, \bit", isel
	each	"3, 0, 3, \bit", isel
	bt	\bit, .+8
	nop
	bf	\bit, .+8
	nop
	.endr
	.endr
	setb	3, 5
	mcrf	1, 5
	cror	2, 20, 22

	each	"3, 8, 6", stbux, sthux, stwux, stdux, lbzux, lhzux, lhaux, lwzux, lwaux, ldux, lwax
	each	"6, 8, 6", ldux
	each	"3, 8, 6", sthbrx, stwbrx, stdbrx, lhbrx, lwbrx, ldbrx
	each	"3, 8(8)", sthu, lhau, lwa, stfsu, lfsu, stfdu, lfdu, stxsd, lxsd, stxssp, lxssp
	each	"4, 16(8)", stq, lq, stxv, lxv
	each	"4, 8, 6", lqarx, stfsux, lfsux, stfdux, lfdux, stfiwx, lfiwax, lfiwzx
	each	"4, 8, 6", lxsibzx, stxsibx, lxsihzx, stxsihx, lxsiwzx, stxsiwx, lxsspx, stxsspx
	each	"4, 8, 6", lxvwsx, lxvdsx, lxvb16x, stxvb16x, lxvh8x, stxvh8x, lxvw4x, stxvw4x
	addi	7, 9, 135
	each	"4, 7, 6", lvebx, lvehx, lvewx, lvx, lvxl, stvebx, stvehx, stvewx, stvx, stvxl
	each	"4, 8, 3", lxvl, stxvl, lxvll, stxvll
	each	"3, 4", mfvsrd, mfvsrwz, mfvsrld, xsxexpdp, xsxsigdp, vclzlsbb, vctzlsbb
	each	"3, 6, 4", vextublx, vextuwrx

	each	"3, 4", tweq, tdeq, tdlgt, twgt, tdlt
	each	"6, 32", twnei, tdgti, tdllti
	li	3, 2
	mtctr	3
	bdnz	.
	bdz	.+8
	bdnzt	2, .+8
	nop
	bl	2f
	b	3f
2:	blrl
3:
	/* glibc keeps AT_HWCAP2 in the thread control block. The bit says version 3.1. */
	lwz	3, -0x7068(13)
	andis.	3, 3, 4
	beq	4f
	each	"3, 4", brh, brw, brd, vextractbm
	each	"3, 4, 5", pdepd, pextd, cfuged, cntlzdm
	each	"3, 4, 1", vcntmbb
	.irp	bit, 20, 21, 22
	each	"3, \bit", setbc, setbcr, setnbc, setnbcr
	.endr
	pli	3, -0x123456789
	paddi	3, 4, 0x123456789
	pla	3, patterns@pcrel
	pld	3, patterns@pcrel
	each	"4, 40(8)", pstb, psth, pstw, pstd, plbz, plhz, plha, plwz, plwa, pld
	each	"4, 48(8)", pstq, plq, pstfs, plfs, pstfd, plfd, pstxsd, plxsd, pstxssp, plxssp
	each	"36, 32(8)", pstxv, plxv, pstxvp, plxvp, stxvp, lxvp
	each	"4, 8, 6", stxvpx, lxvpx, lxvrbx, lxvrhx, lxvrwx, lxvrdx, stxvrbx, stxvrdx
	each	"33, 0x3f800000", xxspltiw, xxspltidp
	pnop

4:	li	3, 0
	addi	1, 1, 32
	ld	0, 16(1)
	mtlr	0
	blr
	.size	main, . - main

	.data
	.balign	128
patterns:
	.quad	0x0123456789abcdef, 0xfedcba9876548291, 0x8000000000000023
	.zero	360

	.section .note.GNU-stack, "", @progbits
