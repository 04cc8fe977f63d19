# The functions of supervisor.sh for a Windows host, in Windows PowerShell 5.1. Never run on Windows.
#
# A call is one line of Base64 words, so no text of the user's is ever read as PowerShell.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$utf8 = New-Object Text.UTF8Encoding $false
$out = [Console]::OpenStandardOutput()
$state = @{ root = $null; patience = -1; keep = $false }

function Write-Text($text) {
    $bytes = $utf8.GetBytes([string]$text)
    $out.Write($bytes, 0, $bytes.Length)
    $out.Flush()
}

function Read-Words($line) {
    , @($line.Split(' ') | ForEach-Object { $utf8.GetString([Convert]::FromBase64String($_)) })
}

function Get-StepFile($step, $kind) { [IO.Path]::Combine($state.root, 'steps', "$step$kind") }

# Some programs write to stderr when all is well, which PowerShell would take for an error.
function Invoke-Tool($program, $arguments) {
    $info = New-Object Diagnostics.ProcessStartInfo $program, $arguments
    $info.UseShellExecute = $false
    $info.RedirectStandardInput = $info.RedirectStandardOutput = $info.RedirectStandardError = $true
    $process = [Diagnostics.Process]::Start($info)
    $process.StandardInput.Close()
    $errors = $process.StandardError.ReadToEndAsync()
    $text = $process.StandardOutput.ReadToEnd() + $errors.Result
    $process.WaitForExit()
    if ($process.ExitCode) { "$program failed: $text" }
}

# Answers calls until the stream ends or stays silent. The first word of a call ends its answer.
function Start-Serving($reader) {
    try {
        while (($pending = $reader.ReadLineAsync()).Wait($state.patience) -and $pending.Result) {
            $words = Read-Words $pending.Result
            $rest = @($words | Select-Object -Skip 2)
            $code = 0
            try { & $words[1] @rest | Out-Null } catch { Write-Text $_; $code = 1 }
            if ($words[0]) { Write-Text "`n$($words[0]) $code`n" }
        }
    } finally {
        if ($state.patience -gt 0 -and -not $state.keep) { t_close }
    }
}

function t_open($seconds, $keep, $root) {
    if (-not $root) { $root = [IO.Path]::Combine([IO.Path]::GetTempPath(), 'tiercel-' + [Guid]::NewGuid().ToString('N').Substring(0, 8)) }
    [IO.Directory]::CreateDirectory([IO.Path]::Combine($root, 'steps'))
    $state.root, $state.patience, $state.keep = $root, (1000 * [double]$seconds), [bool]$keep
    Write-Text $root
}

function t_beat { }

function t_close {
    $state.patience = -1
    t_sweep ''
    t_remove ''
    [Environment]::Exit(0)
}

function t_make($place) {
    foreach ($name in 'work', 'tmp', 'temp', 'home', 'evidence') {
        [IO.Directory]::CreateDirectory([IO.Path]::Combine($state.root, $place, $name))
    }
}

function t_remove($place) {
    $path = [IO.Path]::Combine($state.root, $place)
    # Windows lets go of a killed program's files a moment later.
    foreach ($attempt in 1..20) {
        Remove-Item -LiteralPath $path -Recurse -Force -ErrorAction SilentlyContinue
        if (-not (Test-Path -LiteralPath $path)) { return }
        Start-Sleep -Milliseconds 100
    }
}

function t_existing($place) {
    foreach ($name in $args) {
        $path = [IO.Path]::Combine($state.root, $place, $name)
        if (Get-ChildItem -LiteralPath $path -Force -ErrorAction SilentlyContinue) { Write-Text "$name`n" }
    }
}

function t_hash($path) {
    if (Test-Path -LiteralPath $path) { Write-Text (Get-FileHash -LiteralPath $path -Algorithm SHA256).Hash }
}

function t_listening($port) {
    $listeners = [Net.NetworkInformation.IPGlobalProperties]::GetIPGlobalProperties().GetActiveTcpListeners()
    if ($listeners | Where-Object { $_.Port -eq [int]$port }) { Write-Text yes }
}

# After COUNT variables come the program and its command line.
function t_run($root, $step, $folder, $mode, $count) {
    $state.root = $root
    $info = New-Object Diagnostics.ProcessStartInfo $args[[int]$count], $args[[int]$count + 1]
    $info.WorkingDirectory = $folder
    $info.UseShellExecute = $false
    $info.RedirectStandardInput = $info.RedirectStandardOutput = $info.RedirectStandardError = $true
    $temp = [IO.Path]::Combine($root, $step.Split('.')[0], 'temp')
    $bypassed = "NO_PROXY=$env:NO_PROXY,127.0.0.1,localhost,::1"
    foreach ($pair in @("TEMP=$temp", "TMP=$temp", $bypassed) + @($args | Select-Object -First ([int]$count))) {
        $name, $value = $pair -split '=', 2
        $info.EnvironmentVariables[$name] = $value
    }
    $output = $out
    if ($mode -eq 'detached') { $output = New-Object IO.FileStream (Get-StepFile $step log), 'Append', 'Write', 'ReadWrite', 1 }
    $errors = $output = [IO.Stream]::Synchronized($output)
    if ($mode -eq 'apart') { $errors = [Console]::OpenStandardError() }
    try {
        $beside = [IO.Path]::Combine($folder, $info.FileName)
        if (Test-Path -LiteralPath $beside -PathType Leaf) { $info.FileName = $beside }
        $process = [Diagnostics.Process]::Start($info)
        [IO.File]::WriteAllText((Get-StepFile $step pid), $process.Id)
        $process.StandardInput.Close()
        $copies = $process.StandardOutput.BaseStream.CopyToAsync($output), $process.StandardError.BaseStream.CopyToAsync($errors)
        $process.WaitForExit()
        [Threading.Tasks.Task]::WaitAll([Threading.Tasks.Task[]]$copies, 1000)
        $code = $process.ExitCode
    } catch {
        $bytes = $utf8.GetBytes("$($info.FileName): not found, or it cannot start: $($_.Exception.Message)`n")
        $errors.Write($bytes, 0, $bytes.Length)
        $code = 127
    }
    [IO.File]::WriteAllText((Get-StepFile $step pid), '')
    [IO.File]::WriteAllText((Get-StepFile $step code), $code)
}

# A program started over ssh has no desktop. A one-off task runs the step in the signed-in user's session.
function t_run_on_desktop($step, $call, $create, $run, $delete) {
    $orders = Get-StepFile $step call
    [IO.File]::WriteAllText($orders, $call)
    $launcher = @(
        $library
        '$orders = $PSCommandPath -replace ''ps1$'', ''call'''
        '$words = Read-Words ([IO.File]::ReadAllText($orders))'
        '[IO.File]::Delete($orders)'
        't_run @words | Out-Null'
    )
    [IO.File]::WriteAllLines((Get-StepFile $step ps1), [string[]]$launcher)
    if ($problem = Invoke-Tool schtasks $create) { throw $problem }
    try {
        if ($problem = Invoke-Tool schtasks $run) { throw $problem }
        $deadline = (Get-Date).AddSeconds(20)
        while (-not (Test-Path -LiteralPath (Get-StepFile $step pid))) {
            if ((Get-Date) -gt $deadline) { throw 'the scheduled task did not start. Is this user signed in at the desktop?' }
            Start-Sleep -Milliseconds 50
        }
    } finally {
        Invoke-Tool schtasks $delete
    }
}

function t_signal($step) { t_sweep $step }

function t_sweep($step) {
    foreach ($file in [IO.Directory]::GetFiles((Get-StepFile '' ''), "$step*pid")) {
        if ($id = [IO.File]::ReadAllText($file)) { Invoke-Tool taskkill "/PID $id /T /F" }
    }
}

function t_follow($step, $offset) {
    Write-Text ([int](Test-Path -LiteralPath (Get-StepFile $step code)))
    if (Test-Path -LiteralPath (Get-StepFile $step log)) {
        $log = [IO.File]::Open((Get-StepFile $step log), 'Open', 'Read', 'ReadWrite')
        try { $log.Position = [long]$offset; $log.CopyTo($out) } finally { $log.Dispose() }
    }
}

function t_finish($step) {
    if (Test-Path -LiteralPath (Get-StepFile $step code)) {
        Write-Text ([IO.File]::ReadAllText((Get-StepFile $step code)))
    } else {
        t_sweep $step
        Write-Text '-9'
    }
}
